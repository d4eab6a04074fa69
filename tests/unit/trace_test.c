/* The trace engine's accounting, on a make-believe clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/random.h"
#include "collect/perf/ring.h"
#include "engine/trace/rate_limiter.h"
#include "engine/trace/sampled_thread.h"
#include "engine/trace/tracepoints.h"

struct scene {
    struct collector collector;
    struct time_accounting accounting;
    struct sampled_thread thread;
    int64_t now;
    stack_id first, second;
};

static int set_up(void **state)
{
    struct scene *scene = *state = must_calloc(1, sizeof *scene);
    collector_init(&scene->collector, &(struct thread_filter){0}, 100);
    scene->collector.origin = SECOND;
    struct profile *profile = scene->collector.profile;
    time_accounting_init(&scene->accounting, &scene->collector);
    scene->now = SECOND;
    scene->thread = (struct sampled_thread){
        .phase = PHASE_RUNNING,
        .since = SECOND,
        .account = {&scene->accounting, profile_add_thread(profile, "t", 1, 1), true,
                    .start = SECOND, .end = SECOND},
    };
    scene->first = profile_stack(profile, 0, profile_named_frame(profile, "first"));
    scene->second = profile_stack(profile, 0, profile_named_frame(profile, "second"));
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    time_account_free(&scene->thread.account);
    collector_free(&scene->collector);
    free(scene);
    return 0;
}

/* Runs for 5 microseconds, and leaves the CPU with this stack, or with none. */
static void fall_asleep(struct scene *scene, stack_id stack)
{
    scene->thread.wait.sampled = (struct activity){.stack = stack, .state = STATE_SLEEPING};
    trace_thread_off_cpu(&scene->thread, scene->now += 5 * MICROSECOND, false);
}

static void wait_for(struct scene *scene, stack_id stack, int64_t length)
{
    fall_asleep(scene, stack);
    trace_thread_on_cpu(&scene->thread, scene->now += length);
}

/* Also checks that the runs cover all the time, one after another. */
static int64_t time_in(struct scene *scene, stack_id stack, enum thread_state state)
{
    trace_thread_flush(&scene->thread, scene->now);
    const struct thread *thread = &scene->collector.profile->threads[0];
    int64_t sum = 0;
    int64_t end = 0;
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        assert_int_equal(run->start, end);
        assert_int_equal(run->duration, (int64_t)run->weight);
        end += run->duration;
        if (run->activity.stack == stack && run->activity.state == state)
            sum += run->duration;
    }
    assert_int_equal(end, (scene->now - SECOND) / MICROSECOND);
    return sum;
}

static void waits_with_stacks_are_exact(void **state)
{
    struct scene *scene = *state;
    for (int i = 0; i < 1000; i++) {
        wait_for(scene, scene->first, 100 * MICROSECOND);
        fall_asleep(scene, scene->second);
        trace_thread_woken(&scene->thread, scene->now += 70 * MICROSECOND, (struct waker){0});
        trace_thread_on_cpu(&scene->thread, scene->now += 30 * MICROSECOND);
    }
    assert_int_equal(time_in(scene, scene->first, STATE_SLEEPING), 100000);
    assert_int_equal(time_in(scene, scene->second, STATE_SLEEPING), 70000);
    assert_int_equal(time_in(scene, scene->second, STATE_RUNNABLE), 30000);
}

static void only_a_single_wait_is_not_renewed(void **state)
{
    struct scene *scene = *state;
    for (int i = 0; i < 100; i++)
        wait_for(scene, scene->first, MILLISECOND);
    wait_for(scene, scene->first, 100 * MILLISECOND);
    wait_for(scene, scene->first, 100 * MILLISECOND);
    assert_int_equal(time_in(scene, scene->first, STATE_SLEEPING), 300000);
    const struct thread *thread = &scene->collector.profile->threads[0];
    int single = 0;
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        if (run->activity.state != STATE_SLEEPING || run->activity.wait.flags & WAIT_RENEWED)
            continue;
        assert_int_equal(run->duration, 100000);
        single++;
    }
    assert_int_equal(single, 2);
}

static void sampled_waits_are_scaled_without_bias(void **state)
{
    struct scene *scene = *state;
    uint64_t random = 1;
    int64_t opens = 0;
    for (int i = 0; i < 400000; i++) {
        while (scene->now > opens + 120 * MICROSECOND)
            opens += (2000 + random_below(&random, 4000)) * MICROSECOND;
        stack_id stack = i % 2 ? scene->first : scene->second;
        wait_for(scene, scene->now >= opens ? stack : 0, (i % 2 ? 10 : 30) * MICROSECOND);
    }
    assert_in_range(time_in(scene, scene->first, STATE_SLEEPING), 1880000, 2120000);
    assert_in_range(time_in(scene, scene->second, STATE_SLEEPING), 5880000, 6120000);
}

static void a_long_wait_borrows_no_stack(void **state)
{
    struct scene *scene = *state;
    for (int64_t slice = MILLISECOND; slice <= SECOND; slice *= 1000) {
        scene->accounting.slice = slice;
        wait_for(scene, scene->first, 50 * MILLISECOND);
        wait_for(scene, 0, 50 * MILLISECOND);
    }
    assert_int_equal(time_in(scene, scene->first, STATE_SLEEPING), 100000);
    assert_int_equal(time_in(scene, scene->accounting.unsampled, STATE_SLEEPING), 100000);
}

static void a_proc_stack_counts_only_if_the_wait_outlasted_the_read(void **state)
{
    struct scene *scene = *state;
    for (int late = 0; late < 2; late++) {
        fall_asleep(scene, 0);
        assert_true(trace_thread_needs_proc_stack(&scene->thread, scene->now += 50 * MILLISECOND));
        scene->thread.wait.from_proc =
            (struct activity){.stack = late ? scene->second : scene->first, .state = STATE_DISK};
        scene->thread.wait.from_proc_at = scene->now + late;
        trace_thread_on_cpu(&scene->thread, scene->now);
    }
    assert_int_equal(time_in(scene, scene->first, STATE_DISK), 50000);
    assert_int_equal(time_in(scene, scene->second, STATE_DISK), 0);
}

static void a_waker_gets_the_part_that_was_added_before(void **state)
{
    struct scene *scene = *state;
    fall_asleep(scene, scene->first);
    trace_thread_advance(&scene->thread, scene->now += SECOND);
    const struct thread *thread = &scene->collector.profile->threads[0];
    assert_int_equal(thread->run_count, 2);
    trace_thread_woken(&scene->thread, scene->now += SECOND, (struct waker){.name = scene->second});
    assert_int_equal(time_in(scene, scene->first, STATE_SLEEPING), 2000000);
    assert_int_equal(thread->run_count, 2);
    assert_int_equal(thread->runs[1].activity.waker, scene->second);
}

static void memory_grows_ever_more_slowly(void **state)
{
    struct scene *scene = *state;
    for (int i = 0; i < 2000000; i++)
        wait_for(scene, i % 2 ? scene->first : scene->second, 10 * MILLISECOND);
    assert_int_equal(time_in(scene, scene->first, STATE_SLEEPING), INT64_C(10000000000));
    assert_in_range(scene->collector.profile->threads[0].run_count, 1000, 500000);
}

static void the_limiter_samples_only_while_it_must(void **state)
{
    (void)state;
    struct rate_limiter limiter = {0};
    int64_t now = 0;
    uint64_t count = 0;
    static const unsigned per_millisecond[] = {5, 100, 1};
    for (size_t phase = 0; phase < COUNT_OF(per_millisecond); phase++) {
        for (int i = 0; i < 1000; i++)
            rate_limiter_observe(&limiter, now += MILLISECOND, count += per_millisecond[phase]);
        struct limiter_period period = rate_limiter_next(&limiter);
        assert_int_equal(limiter.sampling, phase == 1);
        assert_true(phase == 1 ? period.off > 10 * period.on : period.off == 0);
    }
}

static void a_record_that_wraps_is_joined(void **state)
{
    (void)state;
    struct perf_event_header header = {.size = 24};
    uint64_t words[4] = {2, 0, 0, 1};
    uint64_t spare[3];
    memcpy(&words[2], &header, sizeof header);
    struct ring ring = {.data = (uint8_t *)words, .size = sizeof words, .tail = 48, .head = 72};
    assert_ptr_equal(ring_take(&ring, spare), spare);
    assert_true(spare[1] == 1 && spare[2] == 2 && ring.tail == ring.head);
}

static void tracepoint_fields_are_found_by_their_whole_name(void **state)
{
    (void)state;
    const char *format = "name: sched_waking\nID: 358\nformat:\n"
                         "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                         "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                         "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                         "\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n";
    struct tracepoint point;
    assert_false(tracepoint_parse(format, "prev_state", &point));
    assert_true(tracepoint_parse(format, "pid", &point));
    assert_int_equal(point.id, 358);
    const uint8_t data[12] = {[8] = 1, 2};
    assert_int_equal(field_value(point.subject, data, sizeof data), 0x201);
    assert_int_equal(field_value(point.subject, data, sizeof data - 1), 0);
}

int main(void)
{
#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        SCENE(waits_with_stacks_are_exact),
        SCENE(only_a_single_wait_is_not_renewed),
        SCENE(sampled_waits_are_scaled_without_bias),
        SCENE(a_long_wait_borrows_no_stack),
        SCENE(a_proc_stack_counts_only_if_the_wait_outlasted_the_read),
        SCENE(a_waker_gets_the_part_that_was_added_before),
        SCENE(memory_grows_ever_more_slowly),
        cmocka_unit_test(the_limiter_samples_only_while_it_must),
        cmocka_unit_test(a_record_that_wraps_is_joined),
        cmocka_unit_test(tracepoint_fields_are_found_by_their_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
