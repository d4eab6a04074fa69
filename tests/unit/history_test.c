#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "record/history.h"

enum {
    THREADS = 10,
    ROUNDS = 1000
};

static void joined_runs_take_no_spare_room(void **state)
{
    (void)state;
    struct collector collector;
    struct history history = {0};
    collector_init(&collector, &(struct thread_filter){0}, 100);
    struct target *target = collector_add_target(&collector, 1, 0, NULL, 0);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        struct activity activity = {.state = round % 2 ? STATE_RUNNING : STATE_SLEEPING};
        collector_begin_round(&collector, collector.origin + round * MILLISECOND, 1);
        for (pid_t tid = 1; tid <= THREADS; tid++) {
            size_t thread = collector_thread(&collector, target, tid, "worker");
            collector_add(&collector, collector_round_sample(&collector, thread, &activity));
        }
        if (collector_window_is_full(&collector))
            history_add(&history, &collector, collector_close_window(&collector));
    }
    history_add(&history, &collector, collector_close_last_window(&collector));
    history_join(&history, collector.profile);

    for (size_t t = 0; t < THREADS; t++) {
        assert_int_equal(collector.profile->threads[t].run_count, ROUNDS);
        assert_int_equal(collector.profile->threads[t].run_capacity, ROUNDS);
    }
    collector_free(&collector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(joined_runs_take_no_spare_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
