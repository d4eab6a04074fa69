#include "engine/native/outer_stack.h"

#include <stdlib.h>

enum {
    AGREEMENTS_NEEDED = 16,
    /* After so many samples that did without, it is no longer read. */
    MOST_UNUSED = 256,
    MOST_JOINTS = 4096,
    /* What is known of a joint: a hash of its outer frames, with a count in these bits. */
    COUNT_MASK = 0xff,
    CONTESTED = COUNT_MASK
};

struct outer_stack {
    uint64_t start; /* the innermost stack pointer that has needed it */
    struct snapshot before;
    struct int_map joints; /* by the last frame within a sample, and where its caller is stored */
    unsigned unused;
    unsigned steady; /* readings since the last that differed from the one before */
    bool has_differed;
};

static void copy_outer(const struct watched_thread *thread, struct snapshot *snapshot)
{
    snapshot_set_reach(snapshot, thread->reach);
    snapshot->cgo = thread->cgo;
    registers_set(&snapshot->registers, architecture.sp, thread->perf.outer->start);
    snapshot_copy_stack(snapshot, thread->files.tid);
}

void outer_stack_prepare(struct watched_thread *thread)
{
    struct outer_stack *outer = thread->perf.outer;
    if (outer && ++outer->unused > MOST_UNUSED)
        outer_stack_free(thread);
    else if (outer)
        copy_outer(thread, &outer->before);
}

void outer_stack_free(struct watched_thread *thread)
{
    if (thread->perf.outer) {
        snapshot_free(&thread->perf.outer->before);
        int_map_free(&thread->perf.outer->joints);
    }
    free(thread->perf.outer);
    thread->perf.outer = NULL;
}

/* Where the two overlap, the sample counts. On an alternate signal stack, what it lacks is the
 * stack that the signal interrupted; in a call from Go, the goroutine's. */
static struct snapshot joined(const struct snapshot *sample, const struct snapshot *reading)
{
    const struct stack_window *windows = reading->stack.windows;
    struct snapshot both = *sample;
    both.stack.windows[1] = windows[windows[1].length > 0];
    both.stack.goroutine = reading->stack.goroutine;
    both.stack.goroutine_depth = reading->stack.goroutine_depth;
    both.reach = reading->reach;
    return both;
}

static uint64_t hash_from(const struct backtrace *trace, size_t first)
{
    size_t count = trace->count > first ? trace->count - first : 0;
    return hash_mix(count ? hash_bytes(trace->addresses + first, count * sizeof(uint64_t)) : 0,
                    trace->end);
}

struct comparison {
    const struct snapshot *sample;
    size_t inner; /* the frames within the sample */
    uint64_t joint;
    uint64_t hash; /* of the whole stack, from the first reading */
    bool agreed, exact;
};

static void note_outer_frames(struct outer_stack *outer, uint64_t joint, uint64_t hash)
{
    uint64_t *known = int_map_slot(&outer->joints, joint);
    uint64_t count = *known & COUNT_MASK;
    if (count && (*known ^ hash) > COUNT_MASK)
        count = CONTESTED;
    else if (count < AGREEMENTS_NEEDED)
        count++;
    *known = (hash & ~(uint64_t)COUNT_MASK) | count;
}

/* Leaves the joined stack in the sampler's backtrace. False if the reading was too short. */
static bool compare(struct sampler *sampler, struct watched_thread *thread,
                    const struct snapshot *reading, struct comparison *comparison)
{
    struct backtrace *trace = &sampler->backtrace;
    unwind(sampler->unwinder, &comparison->sample->registers, &reading->stack,
           sampler->collector->max_depth, trace);
    uint64_t alone = hash_from(trace, 0);
    struct snapshot both = joined(comparison->sample, reading);
    if (!watched_thread_unwind(sampler, thread, &both))
        return false;
    uint64_t hash = hash_from(trace, 0);
    comparison->agreed &= !comparison->hash || hash == comparison->hash;
    comparison->exact &= hash == alone;
    comparison->hash = hash;
    note_outer_frames(thread->perf.outer, comparison->joint, hash_from(trace, comparison->inner));
    return true;
}

static bool is_credible(const struct outer_stack *outer, const struct comparison *comparison)
{
    const uint64_t *known = int_map_find(&outer->joints, comparison->joint);
    return comparison->agreed && outer->steady >= AGREEMENTS_NEEDED &&
           (comparison->exact || (*known & COUNT_MASK) == AGREEMENTS_NEEDED);
}

/* A reading takes a while, and may itself be torn. So it takes many that agree: at first all at
 * once, and after a difference one for each sample. */
static bool compare_afterwards(struct sampler *sampler, struct watched_thread *thread,
                               struct comparison *comparison)
{
    struct outer_stack *outer = thread->perf.outer;
    for (;; copy_outer(thread, &sampler->snapshot)) {
        if (!compare(sampler, thread, &sampler->snapshot, comparison))
            return false;
        outer->has_differed |= !comparison->agreed;
        outer->steady =
            comparison->agreed ? outer->steady + (outer->steady < AGREEMENTS_NEEDED) : 0;
        if (outer->has_differed || outer->steady == AGREEMENTS_NEEDED)
            return true;
    }
}

/* Whether the last reading has this stack pointer. If not, the next one will. */
static bool was_read(struct watched_thread *thread, uint64_t sp)
{
    if (!thread->perf.outer)
        thread->perf.outer = must_calloc(1, sizeof *thread->perf.outer);
    struct outer_stack *outer = thread->perf.outer;
    const struct stack_window *window = &outer->before.stack.windows[0];
    outer->unused = 0;
    if (outer->joints.count > MOST_JOINTS)
        int_map_free(&outer->joints);
    if (sp - window->start < window->length)
        return true;
    outer->start = sp;
    return false;
}

static bool lacks_outer_frames(const struct snapshot *sample, const struct backtrace *trace)
{
    if (trace->cgo.goroutine)
        return true;
    uint64_t sp = sample->registers.values[architecture.sp];
    if (trace->end != UNWIND_LACKS_MEMORY)
        return false;
    uint64_t interrupted = stack_window_interrupted_sp(&sample->stack.windows[0], sp);
    return trace->culprit - (interrupted ? interrupted : sp) < LONGEST_REACH;
}

/* All of Go's calls to C come from one place, so there the C function is part of the joint. */
static uint64_t joint_of(const struct snapshot *sample, const struct backtrace *trace)
{
    uint64_t joint = hash_mix(0, trace->addresses[trace->count - 1]), depth = 0;
    if (!trace->cgo.goroutine)
        return hash_mix(joint, trace->culprit);
    stack_copy_word(&sample->stack, trace->cgo.depth, &depth);
    return hash_mix(hash_mix(joint, depth),
                    trace->count > 2 ? trace->addresses[trace->count - 2] : 0);
}

bool outer_stack_unwind(struct sampler *sampler, struct watched_thread *thread,
                        const struct snapshot *sample)
{
    const struct backtrace *trace = &sampler->backtrace;
    watched_thread_unwind(sampler, thread, sample);
    if (trace->count == 0 || !lacks_outer_frames(sample, trace))
        return true;
    if (!was_read(thread, sample->registers.values[architecture.sp]))
        return false;

    struct comparison comparison = {
        .sample = sample,
        .inner = trace->count,
        .joint = joint_of(sample, trace),
        .agreed = true,
        .exact = true,
    };
    copy_outer(thread, &sampler->snapshot);
    bool long_enough = compare(sampler, thread, &thread->perf.outer->before, &comparison) &&
                       compare_afterwards(sampler, thread, &comparison);
    if (!long_enough || !is_credible(thread->perf.outer, &comparison))
        watched_thread_unwind(sampler, thread, sample);
    return long_enough;
}
