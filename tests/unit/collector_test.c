#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/random.h"
#include "collect/amendments.h"
#include "collect/stacks.h"
#include "record/history.h"

struct recording {
    struct collector collector;
    struct target *target;
    struct history history;
};

static int set_up(void **state)
{
    struct recording *recording = *state = must_calloc(1, sizeof *recording);
    collector_init(&recording->collector, &(struct thread_filter){0}, 100);
    recording->target = collector_add_target(&recording->collector, 1, 0, NULL, 0);
    return 0;
}

static int tear_down(void **state)
{
    struct recording *recording = *state;
    history_free(&recording->history);
    collector_free(&recording->collector);
    free(recording);
    return 0;
}

static void close_window(struct recording *recording)
{
    history_add(&recording->history, &recording->collector,
                collector_close_window(&recording->collector));
}

static const struct profile *finish(struct recording *recording)
{
    struct collector *collector = &recording->collector;
    history_add(&recording->history, collector, collector_close_last_window(collector));
    history_join(&recording->history, collector->profile);
    return collector->profile;
}

/* Each of 100 threads goes through `places` stacks in turn, a round of a millisecond each. */
static void take_round(struct recording *recording, uint64_t places)
{
    struct collector *collector = &recording->collector;
    uint64_t round = collector->rounds_begun + 1;
    uint64_t address = 1 + round % places;
    struct activity activity = {
        .stack = collector_stack(collector, recording->target, &address, 1, true)};
    collector_begin_round(collector, collector->origin + (int64_t)round * MILLISECOND, 1);
    for (pid_t tid = 1; tid <= 100; tid++) {
        size_t thread = collector_thread(collector, recording->target, tid, "worker");
        collector_add(collector, collector_round_sample(collector, thread, &activity));
    }
}

static void record(struct recording *recording, uint64_t rounds, uint64_t places)
{
    while (rounds--) {
        take_round(recording, places);
        if (collector_window_is_full(&recording->collector))
            close_window(recording);
    }
}

static void a_thread_that_stays_put_is_one_run_across_windows(void **state)
{
    for (int i = 0; i < 10; i++) {
        record(*state, 100, 1);
        close_window(*state);
    }
    const struct thread *thread = &finish(*state)->threads[99];
    assert_int_equal(thread->run_count, 1);
    assert_int_equal(thread->runs[0].duration, 1000000);
    assert_int_equal(thread->runs[0].weight, 1000);
}

static void older_changes_leave_the_profile_until_the_end(void **state)
{
    struct recording *recording = *state;
    record(recording, 1000, 3);
    for (size_t t = 0; t < 100; t++)
        assert_in_range(recording->collector.profile->threads[t].run_count, 16, 50);
    const struct profile *profile = finish(recording);
    for (size_t t = 0; t < 100; t++) {
        assert_int_equal(profile->threads[t].run_count, 1000);
        for (size_t i = 0; i < 1000; i++)
            assert_int_equal(profile->threads[t].runs[i].start, i * 1000);
    }
}

static struct run random_run(uint64_t *seed, int64_t *end)
{
    struct run run = {
        .activity = {.state = random_below(seed, 3), .wait.peer = (int32_t)random_below(seed, 2)},
        .start = *end + (random_below(seed, 4) ? 0 : random_below(seed, UINT32_MAX)),
        .duration = 1 + random_below(seed, 100000),
        .weight = 1 + random_fraction(seed),
    };
    if (random_below(seed, 2))
        run.weight = (double)run.duration;
    *end = run.start + run.duration;
    return run;
}

static void assert_same_runs(const struct profile *a, const struct profile *b)
{
    assert_int_equal(a->thread_count, b->thread_count);
    for (size_t t = 0; t < a->thread_count; t++) {
        assert_int_equal(a->threads[t].run_count, b->threads[t].run_count);
        if (a->threads[t].run_count)
            assert_memory_equal(a->threads[t].runs, b->threads[t].runs,
                                a->threads[t].run_count * sizeof(struct run));
    }
}

static void joined_windows_hold_exactly_the_samples(void **state)
{
    struct recording *recording = *state;
    struct collector *collector = &recording->collector;
    struct profile *expected = profile_new(HAS_TIMES);
    int64_t ends[5] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        uint32_t place = random_below(&seed, 1 + random_below(&seed, COUNT_OF(ends)));
        size_t thread = collector_thread(collector, recording->target, 1 + (pid_t)place, "worker");
        if (thread == expected->thread_count)
            profile_add_thread(expected, "worker", 1, 1);
        struct run run = random_run(&seed, &ends[place]);
        profile_add_run(expected, thread, &run);
        collector_add(collector, (struct sample){thread, run});
        if (random_below(&seed, 500) == 0)
            collector_retire_thread(collector, recording->target, 1 + (pid_t)place);
        if (random_below(&seed, 300) > 0)
            continue;
        close_window(recording);
        struct history copy;
        struct profile *snapshot = history_copy(&recording->history, collector, &copy);
        history_join(&copy, snapshot);
        assert_same_runs(snapshot, expected);
        profile_free(snapshot);
    }
    assert_true(recording->history.run_count > 10000);
    assert_same_runs(finish(recording), expected);
    profile_free(expected);
}

static void a_wait_is_amended_after_a_window_has_closed(void **state)
{
    struct recording *recording = *state;
    struct collector *collector = &recording->collector;
    record(recording, 100, 3);
    close_window(recording);
    stack_id waker = collector_named_stack(collector, "waker");
    collector_amend_waker(collector, 0, 98000, waker);
    collector_retract_last_run(collector, 1);

    const struct thread *threads = finish(recording)->threads;
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(threads[0].runs[i].activity.waker, i < 98 ? 0 : waker);
    assert_int_equal(threads[1].run_count, 99);
}

static void millions_of_changes_lose_their_order_and_no_sample(void **state)
{
    struct recording *recording = *state;
    record(recording, 21000, 3);
    close_window(recording);
    struct history history;
    struct profile *copy = history_copy(&recording->history, &recording->collector, &history);
    history_join(&history, copy);
    const struct profile *profile = finish(recording);
    assert_false(profile->traits & HAS_TIMES);
    assert_int_equal(profile->threads[0].run_count, 3);
    assert_int_equal(profile_weight(profile), 2100000);
    assert_int_equal(profile->note_count, 1);
    assert_same_runs(copy, profile);
    assert_memory_equal(copy->stacks, profile->stacks, profile->stack_count * sizeof *copy->stacks);
    profile_free(copy);
}

static void a_window_has_its_times_after_millions_of_changes(void **state)
{
    struct recording *recording = *state;
    record(recording, 21000, 3);
    close_window(recording);
    for (int i = 0; i < 50; i++)
        take_round(recording, 3);
    struct window window = collector_close_window(&recording->collector);
    assert_int_equal(window.start, 21000000);
    assert_int_equal(window.end, 21050000);

    struct sample_list final = {0};
    window_decompress(&window, &final);
    assert_int_equal(final.count, 5000);
    assert_int_equal(final.samples[0].run.start, (21000 - 16) * 1000);
    assert_int_equal(window.open.samples[window.open.count - 1].run.start, 21049000);
    free(final.samples);
    window_free(&window);
}

static void a_reused_thread_id_is_a_new_thread(void **state)
{
    struct recording *recording = *state;
    struct collector *collector = &recording->collector;
    record(recording, 1, 1);
    collector_retire_thread(collector, recording->target, 7);
    assert_int_equal(collector_thread(collector, recording->target, 7, "newcomer"), 100);
    assert_string_equal(profile_text(collector->profile, collector->profile->threads[6].name),
                        "worker");
}

static void a_later_target_with_the_same_pid_is_another_process(void **state)
{
    struct recording *recording = *state;
    struct collector *collector = &recording->collector;
    collector_describe_target(collector, recording->target,
                              &(struct shown_title){"first", "first -x", false});
    record(recording, 5, 1);
    collector_end_target(collector, recording->target, 4500);
    struct target *later = collector_add_target(collector, 1, 0, NULL, 5000);
    collector_describe_target(collector, later,
                              &(struct shown_title){"second", "second -y", false});
    collector_set_parent(collector, later, 9);
    assert_int_equal(collector_thread(collector, later, 1, "main"), 100);

    const struct profile *profile = finish(recording);
    const struct process *first = &profile->processes[profile->threads[0].process];
    const struct process *second = &profile->processes[profile->threads[100].process];
    assert_string_equal(profile_text(profile, first->title), "first -x");
    assert_int_equal(first->end, 4500);
    assert_string_equal(profile_text(profile, second->name), "second");
    assert_int_equal(second->start, 5000);
    assert_int_equal(second->parent, 9);
    assert_string_equal(profile_text(profile, profile->meta.process), "first");
}

static void show(struct recording *recording, struct target *target, const char *text,
                 uint64_t rounds)
{
    collector_describe_target(&recording->collector, target,
                              &(struct shown_title){"db", text, true});
    record(recording, rounds, 1);
}

static void a_process_is_called_by_the_title_that_it_showed_longest(void **state)
{
    struct recording *recording = *state;
    struct collector *collector = &recording->collector;
    struct target *child = collector_add_target(collector, 2, 0, NULL, 1);
    show(recording, child, "inherited", 1);
    show(recording, child, "db: idle", 2);
    show(recording, child, "db: idle", 1);
    for (int i = 0; i < 100; i++) {
        char counted[32];
        snprintf(counted, sizeof counted, "db: row %d", i);
        show(recording, child, counted, 1);
        show(recording, child, "db: waiting", 2);
    }
    show(recording, child, "db: idle", 4);
    collector_update_titles(collector, true);

    const struct profile *profile = finish(recording);
    const struct process *process = &profile->processes[collector_process(collector, child)];
    assert_string_equal(profile_text(profile, process_label(process)), "db: waiting");
    assert_int_equal(profile->title_count, 16);
    int64_t idle = 0, waiting = 0;
    for (size_t i = 0; i < profile->title_count; i++) {
        const char *text = profile_text(profile, profile->titles[i].text);
        assert_string_not_equal(text, "inherited");
        idle += strcmp(text, "db: idle") == 0 ? profile->titles[i].time : 0;
        waiting += strcmp(text, "db: waiting") == 0 ? profile->titles[i].time : 0;
    }
    assert_int_equal(idle, 7000);
    assert_int_equal(waiting, 200000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_thread_that_stays_put_is_one_run_across_windows),
        TEST(older_changes_leave_the_profile_until_the_end),
        TEST(joined_windows_hold_exactly_the_samples),
        TEST(a_wait_is_amended_after_a_window_has_closed),
        TEST(millions_of_changes_lose_their_order_and_no_sample),
        TEST(a_window_has_its_times_after_millions_of_changes),
        TEST(a_reused_thread_id_is_a_new_thread),
        TEST(a_process_is_called_by_the_title_that_it_showed_longest),
        TEST(a_later_target_with_the_same_pid_is_another_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
