/* A made-up recording, of which any stretch of rounds can be had as a part. */
#ifndef WALLPROF_TESTS_PARTS_H
#define WALLPROF_TESTS_PARTS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/random.h"
#include "profile/join.h"

enum {
    ROUNDS = 200,
    ROUND = 50000, /* microseconds */
    LIVES = 6,
};

struct life {
    int32_t pid;
    int born, died; /* it is in the rounds from the one up to the other */
    int retitled;   /* the round in which it takes its second title */
};

struct world {
    uint64_t seed;
    struct life lives[LIVES];
};

/* Two pids are used three times each. At times no process lives. */
static inline struct world make_world(uint64_t seed)
{
    struct world world = {.seed = seed};
    for (int i = 0; i < LIVES; i++) {
        int since = i < 2 ? 0 : world.lives[i - 2].died;
        int born = since + (i ? (int)random_below(&seed, 20) : 0);
        int died = born + 1 + (int)random_below(&seed, 80);
        world.lives[i] = (struct life){10 + i % 2, born, died, born + (int)random_below(&seed, 80)};
    }
    return world;
}

static inline void add_life(struct profile *part, const struct world *world, int i, int from,
                            int to)
{
    const struct life *life = &world->lives[i];
    int first = MAX(life->born, from), last = MIN(life->died, to);
    if (first >= last)
        return;
    int64_t times[] = {MAX(MIN(life->retitled, last) - first, 0), 0};
    times[1] = last - first - times[0];
    string_id texts[] = {profile_intern(part, "db: a"), profile_intern(part, "db: b")};
    /* A process is born a moment into its first round. */
    struct process process = {
        .pid = life->pid,
        .parent = 1,
        .name = profile_intern(part, "db"),
        .title = texts[times[1] > times[0]],
        .retitled = true,
        .start = life->born && life->born >= from ? (int64_t)(life->born - from) * ROUND + 1 : 0,
        .end = life->died <= to ? (int64_t)(life->died - from) * ROUND : 0,
        .limits = {2, profile_intern(part, "/db"), 10, 20, 2L * (last - first), last - first}};
    process_index index = profile_process(part, &process);
    for (int k = 0; times[0] && times[1] && k < 2; k++)
        ARRAY_PUSH(part->titles, part->title_count, part->title_capacity,
                   ((struct process_title){index, texts[k], true,
                                           times[k] * ROUND - (!k && process.start)}));
    for (uint32_t t = 0; t < 2; t++) {
        size_t thread = profile_add_thread(part, t ? "worker" : "db", 0, life->pid + 100 * (int)t);
        part->threads[thread].process = index;
        part->threads[thread].number = 2 * (uint32_t)i + t + 1;
        for (int round = first; round < last; round++) {
            uint64_t choice = hash_mix(hash_mix(world->seed, 2 * (uint64_t)i + t),
                                       (uint64_t)round / (t ? 1 : 17)) %
                              3;
            stack_id outer = profile_stack(part, 0, profile_named_frame(part, "main"));
            const char *names[] = {"compute", "read", "write"};
            struct run run = {
                {.stack = profile_stack(part, outer, profile_named_frame(part, names[choice])),
                 .state = choice ? STATE_SLEEPING : STATE_RUNNING},
                (int64_t)(round - from) * ROUND,
                ROUND,
                1};
            profile_add_run(part, thread, &run);
            part->processes[index].cpu_time += choice ? 0 : ROUND;
        }
    }
}

static inline struct profile *make_part(const struct world *world, int from, int to)
{
    struct profile *part = profile_new(HAS_THREADS | HAS_TIMES | HAS_STATES);
    struct metadata *meta = &part->meta;
    *meta = (struct metadata){.host = profile_intern(part, "alpha"),
                              .recording = UINT64_MAX - world->seed,
                              .offset = (int64_t)from * ROUND,
                              .started = INT64_C(1700000000000000) + (int64_t)from * ROUND,
                              .duration = (int64_t)(to - from) * ROUND};
    for (int round = from; round < to; round++) {
        bool has_target = false;
        for (int i = 0; i < LIVES; i++)
            has_target |= world->lives[i].born <= round && round < world->lives[i].died;
        meta->rounds += has_target;
        meta->unsampled += has_target ? 0 : ROUND;
    }
    meta->pauses = (struct pauses){meta->rounds, 3 * (int64_t)meta->rounds, meta->rounds ? 3 : 0};
    meta->load = (struct machine_load){2, 100, meta->duration, meta->duration / 10};
    for (int i = 0; i < LIVES; i++)
        add_life(part, world, i, from, to);
    return part;
}

/* Where parts overlap, the times of titles are estimates; so they count only if `is_exact`. */
static inline void describe_process(struct buffer *out, const struct profile *profile,
                                    process_index index, bool is_exact)
{
    const struct process *process = &profile->processes[index];
    buffer_printf(out,
                  "process %d of %d %s %" PRId64 "-%" PRId64 " cpu %" PRId64 " %" PRId64 "/%" PRId64
                  " in %s\n",
                  process->pid, process->parent, profile_text(profile, process->name),
                  process->start, process->end, process->cpu_time,
                  process->limits.throttled_periods, process->limits.periods,
                  profile_text(profile, process->limits.cgroup));
    struct process_title *titles = profile_sorted_titles(profile);
    const char *longest = NULL;
    for (size_t i = 0; is_exact && i < profile->title_count; i++) {
        if (titles[i].process != index)
            continue;
        longest = longest ? longest : profile_text(profile, titles[i].text);
        buffer_printf(out, "title %s %" PRId64 "\n", profile_text(profile, titles[i].text),
                      titles[i].time);
    }
    if (is_exact)
        buffer_printf(out, "called %s\n",
                      longest ? longest : profile_text(profile, process->title));
    free(titles);
}

/* All that must be equal in two profiles, whatever their ids. The caller frees it. */
static inline char *describe(const struct profile *profile, bool is_exact)
{
    const struct metadata *meta = &profile->meta;
    struct buffer out = {0};
    buffer_printf(&out,
                  "%s %" PRIx64 " at %" PRId64 " %" PRId64 " for %" PRId64
                  ", %zu gaps, %zu notes, %zu processes\n",
                  profile_text(profile, meta->host), meta->recording, meta->offset, meta->started,
                  meta->duration, profile->gap_count, profile->note_count, profile->process_count);
    buffer_printf(&out,
                  "%" PRIu64 " rounds but for %" PRId64 " ms, pauses %" PRIu64 " %" PRId64
                  " %" PRId64 ", load %" PRId64 " %" PRId64 "\n",
                  meta->rounds, (meta->unsampled + 500) / 1000, meta->pauses.count,
                  meta->pauses.total, meta->pauses.longest, meta->load.busy, meta->load.stolen);
    for (const struct thread *thread = profile->threads;
         thread && thread < profile->threads + profile->thread_count; thread++) {
        buffer_printf(&out, "thread %u %d %s\n", thread->number, thread->tid,
                      profile_text(profile, thread->name));
        describe_process(&out, profile, thread->process, is_exact);
        for (size_t i = 0; i < thread->run_count; i++) {
            const struct run *run = &thread->runs[i];
            const struct frame *frame =
                &profile->frames[profile->stacks[run->activity.stack].frame];
            buffer_printf(&out, "%" PRId64 "+%" PRId64 " %g %s\n", run->start, run->duration,
                          run->weight, profile_text(profile, frame->name));
        }
    }
    return buffer_take(&out);
}

/* Frees both. */
static inline void assert_same(struct profile *got, struct profile *expected, bool is_exact)
{
    char *a = describe(got, is_exact), *b = describe(expected, is_exact);
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    bool differs = a[at] != b[at];
    while (at && a[at - 1] != '\n')
        at--;
    if (differs)
        fail_msg("seed %" PRIu64 ": got\n%.200s\ninstead of\n%.200s",
                 UINT64_MAX - expected->meta.recording, a + at, b + at);
    free(a);
    free(b);
    profile_free(got);
    profile_free(expected);
}

#endif
