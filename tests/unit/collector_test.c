#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/random.h"
#include "collect/collector.h"

/* Each of 100 threads goes through `places` stacks in turn, a round each. */
static void collect(struct collector *collector, uint64_t rounds, uint64_t places)
{
    collector_init(collector, 1, NULL, &(struct thread_filter){0}, 100);
    for (uint64_t round = 1; round <= rounds; round++) {
        uint64_t address = 1 + round % places;
        struct activity activity = {.stack = collector_stack(collector, &address, 1, true)};
        collector_begin_round(collector, collector->origin + (int64_t)round * MILLISECOND, 1);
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

static void older_changes_leave_the_profile_until_the_end(void **state)
{
    (void)state;
    struct collector collector;
    collect(&collector, 1000, 3);
    for (size_t t = 0; t < 100; t++)
        assert_in_range(collector.profile->threads[t].run_count, RUNS_LEFT_UNSHELVED, 250);
    collector_end(&collector);
    for (size_t t = 0; t < 100; t++) {
        const struct thread *thread = &collector.profile->threads[t];
        assert_int_equal(thread->run_count, 1000);
        for (size_t i = 0; i < 1000; i++)
            assert_int_equal(thread->runs[i].start, i * 1000);
    }
    collector_free(&collector);
}

static struct run random_run(uint64_t *seed, int64_t *end)
{
    struct run run = {
        .activity = {.stack = random_below(seed, 3), .wait.peer = (int32_t)random_below(seed, 2)},
        .start = *end + (random_below(seed, 4) ? 0 : random_below(seed, UINT32_MAX)),
        .duration = 1 + random_below(seed, 100000),
        .weight = 1 + random_fraction(seed),
    };
    if (random_below(seed, 2))
        run.weight = (double)run.duration;
    *end = run.start + run.duration;
    return run;
}

static void random_runs_come_back_from_the_shelf_unchanged(void **state)
{
    (void)state;
    enum {
        THREADS = 5
    };
    uint64_t seed = 1;
    struct profile *kept = profile_new(HAS_TIMES);
    struct profile *shelved = profile_new(HAS_TIMES);
    struct shelf shelf = {0};
    int64_t ends[THREADS] = {0};
    for (int32_t tid = 1; tid <= THREADS; tid++) {
        profile_add_thread(kept, "worker", 1, tid);
        profile_add_thread(shelved, "worker", 1, tid);
    }
    for (int step = 0; step < 20000; step++) {
        size_t thread = random_below(&seed, 1 + random_below(&seed, THREADS));
        struct run run = random_run(&seed, &ends[thread]);
        profile_add_run(kept, thread, &run);
        profile_add_run(shelved, thread, &run);
        if (random_below(&seed, 300) == 0)
            shelf_store(&shelf, shelved, thread);
    }
    assert_true(shelf.run_count > 10000);
    shelf_restore(&shelf, shelved);
    for (size_t t = 0; t < THREADS; t++) {
        assert_int_equal(shelved->threads[t].run_count, kept->threads[t].run_count);
        assert_memory_equal(shelved->threads[t].runs, kept->threads[t].runs,
                            kept->threads[t].run_count * sizeof(struct run));
    }
    profile_free(kept);
    profile_free(shelved);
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
        cmocka_unit_test(older_changes_leave_the_profile_until_the_end),
        cmocka_unit_test(random_runs_come_back_from_the_shelf_unchanged),
        cmocka_unit_test(millions_of_changes_lose_their_order_and_no_sample),
        cmocka_unit_test(a_reused_thread_id_is_a_new_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
