#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "engine/collector.h"

/* Each of 100 threads goes through `places` stacks in turn, a round each. */
static void collect(struct collector *collector, uint64_t rounds, uint64_t places)
{
    collector_init(collector, 1, NULL, &(struct thread_filter){0}, 100);
    for (uint64_t round = 1; round <= rounds; round++) {
        uint64_t address = 1 + round % places;
        struct activity activity = {.stack = collector_stack(collector, &address, 1, true)};
        collector_begin_round(collector, collector->origin + (int64_t)round * MILLISECOND);
        for (pid_t tid = 1; tid <= 100; tid++)
            collector_sample(collector, collector_thread(collector, tid, "worker"), &activity);
        collector->profile->meta.rounds++;
    }
}

static void a_thread_that_stays_put_is_one_run(void **state)
{
    (void)state;
    struct collector collector;
    collect(&collector, 1000, 1);
    const struct thread *thread = &collector.profile->threads[99];
    assert_int_equal(thread->run_count, 1);
    assert_int_equal(thread->runs[0].duration, 1000000);
    assert_int_equal(thread->runs[0].weight, 1000);
    collector_free(&collector);
}

static void millions_of_changes_lose_their_order_and_no_sample(void **state)
{
    (void)state;
    struct collector collector;
    collect(&collector, 21000, 3);
    assert_false(collector.profile->traits & HAS_TIMES);
    assert_int_equal(collector.profile->threads[0].run_count, 3);
    assert_int_equal(profile_weight(collector.profile), 2100000);
    assert_int_equal(collector.profile->note_count, 1);
    collector_free(&collector);
}

static void a_reused_thread_id_is_a_new_thread(void **state)
{
    (void)state;
    struct collector collector;
    collect(&collector, 1, 1);
    collector_retire_thread(&collector, 7);
    assert_int_equal(collector_thread(&collector, 7, "newcomer"), 100);
    assert_string_equal(profile_text(collector.profile, collector.profile->threads[6].name),
                        "worker");
    collector_free(&collector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_stays_put_is_one_run),
        cmocka_unit_test(millions_of_changes_lose_their_order_and_no_sample),
        cmocka_unit_test(a_reused_thread_id_is_a_new_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
