#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collect/cpu_share.h"

struct simulated {
    struct cpu_share share;
    struct thread_schedstat counts;
};

/* Returns how many of the samples count as running, for a thread that runs `percent` of the time.
 */
static unsigned sample(struct simulated *thread, unsigned samples, unsigned percent,
                       enum cpu_evidence evidence)
{
    unsigned running = 0;
    for (unsigned i = 0; i < samples; i++) {
        thread->counts.ran += percent * (uint64_t)MICROSECOND;
        thread->counts.queued += (100 - percent) * (uint64_t)MICROSECOND;
        thread->counts.timeslices++;
        cpu_share_update(&thread->share, thread->counts);
        running += cpu_share_judge(&thread->share, evidence) == STATE_RUNNING;
    }
    return running;
}

static void the_kernels_proportion_holds_whatever_the_evidence_suggests(void **state)
{
    (void)state;
    for (unsigned percent = 0; percent <= 100; percent += 10) {
        for (int evidence = EVIDENCE_NONE; evidence <= EVIDENCE_WOKEN; evidence++) {
            struct simulated thread = {0};
            unsigned running = sample(&thread, 500, percent, (enum cpu_evidence)evidence);
            assert_in_range(running + 15, 5 * percent, 5 * percent + 30);
        }
    }
}

static void time_before_the_recording_does_not_count(void **state)
{
    (void)state;
    struct simulated thread = {.counts = {.queued = 100 * SECOND, .timeslices = 1000}};
    assert_int_equal(sample(&thread, 100, 100, EVIDENCE_NONE), 100);
}

static void a_shortage_shows_when_it_happens(void **state)
{
    (void)state;
    struct simulated thread = {0};
    assert_int_equal(sample(&thread, 5000, 100, EVIDENCE_NONE), 5000);
    assert_in_range(sample(&thread, 50, 20, EVIDENCE_NONE), 9, 11);
    assert_in_range(sample(&thread, 50, 100, EVIDENCE_NONE), 49, 50);
}

/* The kernel counts such a wait only when it is over, and by then many samples are owed. */
static void no_sample_of_a_long_wait_for_a_cpu_runs(void **state)
{
    (void)state;
    struct simulated thread = {0};
    sample(&thread, 2000, 100, EVIDENCE_NONE);
    for (int wait = 0; wait < 3; wait++) {
        thread.counts.queued += 5000 * (100 * MICROSECOND);
        cpu_share_update(&thread.share, thread.counts);
        unsigned running = 0;
        for (int i = 0; i < 5000; i++)
            running += cpu_share_judge(&thread.share, EVIDENCE_NONE) == STATE_RUNNING;
        assert_in_range(running, 0, 2);
    }
    assert_in_range(sample(&thread, 1000, 100, EVIDENCE_NONE), 995, 1000);
}

static void a_long_wait_after_a_waking_is_not_counted_again(void **state)
{
    (void)state;
    struct simulated thread = {0};
    sample(&thread, 2000, 100, EVIDENCE_NONE);
    for (int i = 0; i < 5000; i++) {
        cpu_share_update(&thread.share, thread.counts);
        cpu_share_judge(&thread.share, EVIDENCE_QUEUED);
    }
    thread.counts.queued += 5000 * (100 * MICROSECOND);
    assert_in_range(sample(&thread, 1000, 100, EVIDENCE_NONE), 995, 1000);
}

static void evidence_decides_which_samples_run(void **state)
{
    (void)state;
    struct simulated thread = {0};
    for (int i = 0; i < 100; i++) {
        assert_int_equal(sample(&thread, 2, 50, EVIDENCE_WOKEN), 0);
        assert_int_equal(sample(&thread, 2, 50, EVIDENCE_ON_CPU), 2);
    }
    assert_int_equal(sample(&thread, 100, 100, EVIDENCE_QUEUED), 0);
}

static void a_new_thread_with_the_same_id_is_followed(void **state)
{
    (void)state;
    struct simulated thread = {.counts = {.ran = SECOND, .queued = SECOND}};
    sample(&thread, 100, 100, EVIDENCE_NONE);
    thread.counts = (struct thread_schedstat){0};
    assert_in_range(sample(&thread, 100, 20, EVIDENCE_NONE), 18, 22);
}

static void without_counts_a_sample_is_running(void **state)
{
    (void)state;
    struct cpu_share share = {0};
    cpu_share_update(&share, thread_parse_schedstat(""));
    assert_int_equal(cpu_share_judge(&share, EVIDENCE_NONE), STATE_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_proportion_holds_whatever_the_evidence_suggests),
        cmocka_unit_test(time_before_the_recording_does_not_count),
        cmocka_unit_test(a_shortage_shows_when_it_happens),
        cmocka_unit_test(no_sample_of_a_long_wait_for_a_cpu_runs),
        cmocka_unit_test(a_long_wait_after_a_waking_is_not_counted_again),
        cmocka_unit_test(evidence_decides_which_samples_run),
        cmocka_unit_test(a_new_thread_with_the_same_id_is_followed),
        cmocka_unit_test(without_counts_a_sample_is_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
