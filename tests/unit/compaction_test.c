#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/random.h"
#include "collect/compaction.h"
#include "collect/peers/objects.h"
#include "collect/slice.h"
#include "collect/stacks.h"
#include "stale_ids.h"
#include "target/process.h"

enum {
    TARGETS = 4,
    THREADS = 3,
    ROUND = 50000, /* microseconds */
    ROUNDS_PER_SLICE = 5,
    FIRST_PID = 5000000, /* beyond any real one */
};

/* An engine whose threads and processes come and go, and whose sleepers keep their activity. */
struct fake_thread {
    pid_t tid;
    size_t index;
    struct activity activity;
};

struct recording {
    struct collector collector;
    struct slicer slicer;
    struct target *targets[TARGETS];
    struct fake_thread threads[TARGETS][THREADS];
    uint64_t random;
    pid_t next_id;
};

static uint64_t below(struct recording *recording, uint64_t limit)
{
    return (uint64_t)(random_fraction(&recording->random) * (double)limit);
}

static struct activity random_activity(struct recording *recording, const struct target *target)
{
    struct collector *collector = &recording->collector;
    uint64_t addresses[] = {1 + below(recording, 100000), 1 + below(recording, 5), 7};
    char *text = must_format("name %d", (int)below(recording, 100000));
    /* A waker's addresses are of its own process, which may end first. */
    const struct target *other = recording->targets[below(recording, TARGETS)];
    struct activity activity = {
        .stack = collector_stack(collector, target, addresses, COUNT_OF(addresses), true),
        .kernel = collector_named_stack(collector, text + 1),
        .waker = collector_stack(collector, other ? other : target, addresses, 1, true),
        .syscall = collector_syscall(collector, (long)below(recording, 50)),
        .state = STATE_SLEEPING,
        .wait = {.object = collector_named_frame(collector, text, FRAME_DATA),
                 .peer_name = profile_intern(collector->profile, text + 2),
                 .kind = WAIT_PIPE}};
    free(text);
    return activity;
}

static void start_thread(struct recording *recording, struct target *target,
                         struct fake_thread *thread)
{
    thread->tid = recording->next_id++;
    char *name = must_format("thread %d", thread->tid);
    thread->index = collector_thread(&recording->collector, target, thread->tid, name);
    thread->activity = random_activity(recording, target);
    free(name);
}

static void start_target(struct recording *recording, size_t place)
{
    struct collector *collector = &recording->collector;
    pid_t pid = recording->next_id++;
    struct target *target = recording->targets[place] = collector_add_target(
        collector, pid, 1, live_space_open(&collector->images, pid), collector->round_end);
    char *title = must_format("server %d", pid);
    collector_describe_target(collector, target, &(struct shown_title){"server", title, true});
    free(title);
    for (size_t t = 0; t < THREADS; t++)
        start_thread(recording, target, &recording->threads[place][t]);
}

static void end_target(struct recording *recording, size_t place)
{
    struct collector *collector = &recording->collector;
    struct target *target = recording->targets[place];
    for (size_t t = 0; t < THREADS; t++)
        collector_retire_thread(collector, target, recording->threads[place][t].tid);
    collector_end_target(collector, target, collector->round_end);
    collector_release_target(collector, target);
}

static struct recording *recording_new(uint64_t seed)
{
    struct recording *recording = must_malloc(sizeof *recording);
    *recording = (struct recording){
        .slicer.collector = &recording->collector, .random = seed, .next_id = FIRST_PID};
    collector_init(&recording->collector, &(struct thread_filter){0}, 100);
    collector_describe_host(&recording->collector, "host", "kernel", "machine");
    collector_note(&recording->collector, "a note");
    for (size_t i = 0; i < TARGETS; i++)
        start_target(recording, i);
    return recording;
}

static void recording_free(struct recording *recording)
{
    slicer_free(&recording->slicer);
    collector_free(&recording->collector);
    free(recording);
}

static void take_round(struct recording *recording)
{
    struct collector *collector = &recording->collector;
    collector_begin_round(collector, collector->origin + (collector->round_end + ROUND) * 1000, 1);
    collector->profile->meta.rounds++;
    for (size_t i = 0; i < TARGETS; i++) {
        struct target *target = recording->targets[i];
        for (struct fake_thread *thread = recording->threads[i];
             thread < recording->threads[i] + THREADS; thread++) {
            if (below(recording, 10) == 0) {
                collector_retire_thread(collector, target, thread->tid);
                start_thread(recording, target, thread);
            } else if (below(recording, 4) == 0) {
                thread->activity = random_activity(recording, target);
            }
            collector_add(collector,
                          collector_round_sample(collector, thread->index, &thread->activity));
        }
        if (below(recording, 15) == 0) {
            end_target(recording, i);
            start_target(recording, i);
        }
    }
    slicer_note_round(&recording->slicer);
}

/* It leaves the last two rounds in the collector. */
static struct profile *take_slice(struct recording *recording)
{
    for (int i = 0; i < ROUNDS_PER_SLICE; i++)
        take_round(recording);
    return slicer_take(&recording->slicer, recording->collector.round_end - 2 * ROUND, NULL);
}

static void renumber(void *holder, struct renumbering *renumbering)
{
    struct recording *recording = holder;
    for (size_t i = 0; i < TARGETS; i++) {
        for (size_t t = 0; t < THREADS; t++) {
            renumber_thread(renumbering, &recording->threads[i][t].index);
            renumber_activity(renumbering, &recording->threads[i][t].activity);
        }
    }
}

static void compact(struct recording *recording)
{
    struct collector *collector = &recording->collector;
    collector_compact_into(collector, profile_of_stale_ids(collector->profile),
                           recording->slicer.taken, renumber, recording);
}

static void print_stack(struct buffer *text, const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        buffer_printf(text, " %s@%d:%d", profile_text(profile, frame->name),
                      profile->processes[frame->process].pid, (int)frame->address);
    }
}

static void print_thread(struct buffer *text, const struct profile *slice,
                         const struct thread *thread)
{
    const struct process *process = &slice->processes[thread->process];
    buffer_printf(text, "%u %d %s of %d %s %d-%d\n", thread->number, thread->tid,
                  profile_text(slice, thread->name), process->pid,
                  profile_text(slice, process->title), (int)process->start, (int)process->end);
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        const struct activity *activity = &run->activity;
        buffer_printf(text, "%d+%d %g %s %s %s", (int)run->start, (int)run->duration, run->weight,
                      profile_text(slice, activity->syscall),
                      profile_text(slice, slice->frames[activity->wait.object].name),
                      profile_text(slice, activity->wait.peer_name));
        print_stack(text, slice, activity->stack);
        print_stack(text, slice, activity->kernel);
        print_stack(text, slice, activity->waker);
        buffer_append_text(text, "\n");
    }
}

/* Frees the slice. The text has no ids. */
static struct buffer print_slice(struct profile *slice)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s %s %d %zu processes\n", profile_text(slice, slice->meta.host),
                  profile_text(slice, slice->meta.command), (int)slice->meta.rounds,
                  slice->process_count);
    assert_true(slice->thread_count >= TARGETS * THREADS);
    for (size_t t = 0; t < slice->thread_count; t++)
        print_thread(&text, slice, &slice->threads[t]);
    profile_free(slice);
    return text;
}

static void slices_are_the_same_as_without_compaction(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct recording *plain = recording_new(seed), *compacted = recording_new(seed);
        for (uint64_t i = 1; i <= 40; i++) {
            struct buffer expected = print_slice(take_slice(plain));
            struct buffer found = print_slice(take_slice(compacted));
            assert_string_equal(buffer_text(&found), buffer_text(&expected));
            buffer_free(&expected);
            buffer_free(&found);
            if (i % (1 + seed % 3) == 0)
                compact(compacted);
        }
        const struct profile *profile = compacted->collector.profile;
        assert_int_equal(profile->traits, plain->collector.profile->traits);
        assert_int_equal(profile->note_count, 1);
        assert_string_equal(profile_text(profile, profile->notes[0].text), "a note");
        recording_free(plain);
        recording_free(compacted);
    }
}

static size_t count_entries(const struct collector *collector)
{
    const struct profile *profile = collector->profile;
    size_t count = profile->strings.count + profile->frame_count + profile->stack_count +
                   profile->thread_count + profile->process_count + profile->title_count +
                   collector->target_count + collector->ended_threads.count;
    for (size_t i = 0; i < collector->target_count; i++)
        count += collector->targets[i]->threads.count;
    return count;
}

static void the_tables_stay_small(void **state)
{
    (void)state;
    struct recording *recording = recording_new(1);
    struct collector *collector = &recording->collector;
    size_t compactions = 0;
    for (int i = 0; i < 2000; i++) {
        profile_free(take_slice(recording));
        size_t before = count_entries(collector);
        assert_in_range(before, 1, 10000);
        collector_compact(collector, recording->slicer.taken, renumber, recording);
        if (count_entries(collector) == before)
            continue;
        compactions++;
        assert_in_range(count_entries(collector), 1, 500);
        assert_in_range(collector->target_count, TARGETS, 4 * TARGETS);
    }
    assert_in_range(compactions, 50, 100);
    recording_free(recording);
}

static void renumber_nothing(void *holder, struct renumbering *renumbering)
{
    (void)holder, (void)renumbering;
}

static void compact_alone(struct collector *collector, int64_t taken)
{
    collector_compact_into(collector, profile_new(0), taken, renumber_nothing, NULL);
}

static struct target *add_ourselves(struct collector *collector, int64_t start)
{
    return collector_add_target(collector, getpid(), process_birth(getpid()),
                                live_space_open(&collector->images, getpid()), start);
}

static void an_ended_target_goes_once_it_is_released_and_taken(void **state)
{
    (void)state;
    struct collector collector;
    collector_init(&collector, &(struct thread_filter){0}, 100);
    for (int i = 0; i < 4; i++)
        collector_end_target(&collector, add_ourselves(&collector, 1), 100);
    for (int i = 0; i < 3; i++)
        collector_release_target(&collector, collector.targets[i]);
    compact_alone(&collector, 99);
    assert_int_equal(collector.target_count, 4);
    compact_alone(&collector, 101);
    assert_int_equal(collector.target_count, 3);
    collector_release_target(&collector, collector.targets[2]);
    compact_alone(&collector, 101);
    assert_int_equal(collector.target_count, 2);
    assert_null(collector.targets[0]->space);
    process_index first = collector_process(&collector, collector.targets[0]);
    assert_int_equal(collector.profile->processes[first].end, 100);
    collector_free(&collector);
}

static void an_image_stays_while_it_is_mapped_or_in_a_run(void **state)
{
    (void)state;
    struct collector collector;
    collector_init(&collector, &(struct thread_filter){0}, 100);
    struct target *target = add_ourselves(&collector, 0);
    size_t mapped = collector.images.count;
    compact_alone(&collector, 1);
    assert_in_range(mapped, 2, 1000);
    assert_int_equal(collector.images.count, mapped);

    uint64_t address = (uintptr_t)add_ourselves;
    struct activity activity = {.stack = collector_stack(&collector, target, &address, 1, true)};
    size_t thread = collector_thread(&collector, target, getpid(), "main");
    collector_add(&collector, (struct sample){thread, {activity, 0, 10, 1}});
    address_space_close(target->space);
    target->space = NULL;
    for (int i = 0; i < 2; i++)
        compact_alone(&collector, 1);
    assert_int_equal(collector.images.count, 1);

    collector.profile->threads[0].run_count = 0;
    for (int i = 0; i < 2; i++)
        compact_alone(&collector, 11);
    assert_int_equal(collector.images.count, 0);
    collector_free(&collector);
}

static frame_id name_socket(struct collector *collector, uint32_t inode)
{
    struct look look = {.finder = collector->peers, .profile = collector->profile};
    return object_of_connection(&look, &(struct connection){.entry.inode = inode});
}

static void sockets_are_named_again_once_the_earlier_ones_are_gone(void **state)
{
    (void)state;
    struct collector collector;
    collector_init(&collector, &(struct thread_filter){0}, 100);
    struct target *target = collector_add_target(&collector, 1, 0, NULL, 0);
    struct activity waiting = {.wait = {.object = name_socket(&collector, 1)}};
    size_t thread = collector_thread(&collector, target, 1, "main");
    collector_add(&collector, (struct sample){thread, {waiting, 0, 10, 1}});
    uint32_t inode = 2;
    for (int i = 0; i < 3; i++) {
        uint32_t first = inode;
        while (name_socket(&collector, inode))
            inode++;
        assert_int_equal(inode - first, 999);
        assert_int_not_equal(name_socket(&collector, 1), 0);
        compact_alone(&collector, 1);
    }
    collector_free(&collector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_are_the_same_as_without_compaction),
        cmocka_unit_test(the_tables_stay_small),
        cmocka_unit_test(an_ended_target_goes_once_it_is_released_and_taken),
        cmocka_unit_test(an_image_stays_while_it_is_mapped_or_in_a_run),
        cmocka_unit_test(sockets_are_named_again_once_the_earlier_ones_are_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
