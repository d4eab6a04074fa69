#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "engine/native/ready_share.h"

static const struct activity WORKING = {.stack = 1, .state = STATE_RUNNING};
static const struct activity ASLEEP = {.stack = 2, .state = STATE_DISK};
static const struct activity WOKEN = {.stack = 2, .state = STATE_RUNNABLE};

struct simulated {
    struct ready_share share;
    struct thread_schedstat counts;
    int64_t now;
    unsigned ready;
};

/* One round of 1 ms, of which the kernel counts `percent` as ready. Returns what it counts as. */
static struct activity sample(struct simulated *thread, struct activity seen, unsigned percent)
{
    struct run run = {.activity = seen, .start = thread->now, .duration = 1000, .weight = 1};
    thread->now += run.duration;
    thread->counts.ran += percent * (uint64_t)MILLISECOND / 100;
    ready_share_correct(&thread->share, thread->counts, &run, true);
    thread->ready += state_is_ready(run.activity.state);
    return run.activity;
}

/* Returns the percentage that counts as ready, if `tenths` of the looks find it so. */
static unsigned ready_percent(struct activity ready, unsigned tenths, unsigned true_percent)
{
    struct simulated thread = {0};
    for (unsigned i = 0; i < 1000; i++) {
        struct activity got = sample(&thread, i * 3 % 10 < tenths ? ready : ASLEEP, true_percent);
        assert_true(got.state == ready.state ? got.stack == ready.stack
                                             : got.state == ASLEEP.state && got.stack == 2);
    }
    return thread.ready / 10;
}

static void too_few_ready_samples_are_made_up_for(void **state)
{
    (void)state;
    assert_in_range(ready_percent(WORKING, 2, 30), 29, 31);
}

static void too_many_samples_of_waking_count_as_sleep(void **state)
{
    (void)state;
    assert_in_range(ready_percent(WOKEN, 6, 50), 49, 51);
}

static void work_that_was_seen_never_counts_as_sleep(void **state)
{
    (void)state;
    assert_int_equal(ready_percent(WORKING, 6, 50), 60);
}

static void a_small_error_is_left_alone(void **state)
{
    (void)state;
    assert_int_equal(ready_percent(WORKING, 3, 31), 30);
}

static void one_stack_does_not_stand_for_runs_that_are_never_seen(void **state)
{
    (void)state;
    struct simulated thread = {0};
    for (int i = 0; i < 1000; i++)
        sample(&thread, i == 10 ? WORKING : ASLEEP, 30);
    assert_int_equal(thread.ready, 4);
}

static void a_long_sleep_and_a_long_wait_for_a_cpu_stay_whole(void **state)
{
    (void)state;
    struct simulated thread = {0};
    for (int i = 0; i < 500; i++)
        sample(&thread, i % 20 == 19 ? WORKING : ASLEEP, 90);
    for (int i = 0; i < 11; i++)
        sample(&thread, ASLEEP, 0);
    for (int i = 0; i < 500; i++)
        assert_int_equal(sample(&thread, ASLEEP, 0).state, STATE_DISK);
    for (int i = 0; i < 5000; i++)
        assert_int_equal(sample(&thread, WOKEN, 0).state, STATE_RUNNABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_few_ready_samples_are_made_up_for),
        cmocka_unit_test(too_many_samples_of_waking_count_as_sleep),
        cmocka_unit_test(work_that_was_seen_never_counts_as_sleep),
        cmocka_unit_test(a_small_error_is_left_alone),
        cmocka_unit_test(one_stack_does_not_stand_for_runs_that_are_never_seen),
        cmocka_unit_test(a_long_sleep_and_a_long_wait_for_a_cpu_stay_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
