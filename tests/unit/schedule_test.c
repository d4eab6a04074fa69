#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "record/schedule.h"

enum {
    ROUNDS = 5000,
    PHASES = 10
};

struct outcome {
    int64_t elapsed;
    double highest_share;    /* of paused time, at the end of any round but the first few */
    unsigned phases[PHASES]; /* of a 10 ms clock, at which rounds began */
};

/* On a make-believe clock, with a first pause that is 50 times as long as the others. */
static struct outcome simulate(int64_t interval, double max_share, int64_t pause, int64_t lateness)
{
    struct outcome outcome = {0};
    struct schedule schedule;
    schedule_init(&schedule, interval, max_share, 0, 1);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start =
            (schedule.due > outcome.elapsed ? schedule.due : outcome.elapsed) + lateness;
        int64_t held = round ? pause : 50 * pause;
        outcome.phases[start / MILLISECOND % PHASES]++;
        outcome.elapsed = start + held;
        schedule_advance(&schedule, outcome.elapsed, held);
        double share = (double)schedule.paused / (double)outcome.elapsed;
        if (round > 1 && share > outcome.highest_share)
            outcome.highest_share = share;
    }
    return outcome;
}

static void every_phase_of_a_clock_in_lockstep_is_met_alike(void **state)
{
    (void)state;
    struct outcome outcome = simulate(10 * MILLISECOND, 0, 0, 0);
    for (int i = 0; i < PHASES; i++)
        assert_in_range(outcome.phases[i], 420, 580);
}

static void lateness_does_not_lower_the_rate(void **state)
{
    (void)state;
    struct outcome outcome = simulate(MILLISECOND, 0, 0, 300 * MICROSECOND);
    assert_in_range(outcome.elapsed / MILLISECOND, 4900, 5100);
}

static void the_interval_is_time_that_the_target_runs(void **state)
{
    (void)state;
    struct outcome outcome = simulate(10 * MILLISECOND, 0, 30 * MILLISECOND, 0);
    assert_in_range(outcome.elapsed / SECOND, 198, 204);
}

static void the_interval_stretches_to_the_limit_and_little_further(void **state)
{
    (void)state;
    struct outcome outcome = simulate(10 * MILLISECOND, 0.2, 30 * MILLISECOND, 0);
    assert_true(outcome.highest_share <= 0.2001);
    assert_in_range(outcome.elapsed / SECOND, 750, 860);
}

static void short_pauses_stretch_nothing(void **state)
{
    (void)state;
    struct outcome outcome = simulate(10 * MILLISECOND, 0.2, MILLISECOND, 0);
    assert_in_range(outcome.elapsed / SECOND, 54, 56);
}

static void rounds_come_no_faster_while_they_need_no_pause(void **state)
{
    (void)state;
    static const double limits[] = {0, 0.2};
    for (size_t i = 0; i < 2; i++) {
        struct schedule schedule;
        schedule_init(&schedule, 10 * MILLISECOND, limits[i], 0, 1);
        int busy_rounds = 0;
        for (int round = 0; round < ROUNDS; round++) {
            bool busy = schedule.due / (2 * SECOND) % 2 == 0;
            int64_t held = busy ? 8 * MILLISECOND : 0;
            busy_rounds += busy;
            schedule_advance(&schedule, schedule.due + held, held);
        }
        assert_in_range(100 * busy_rounds / ROUNDS, 47, 53);
    }
}

/* Returns the percentage of the weight that falls in the 30% of the time in which rounds are dear.
 * They become so only after `calm` rounds. */
static uint64_t dear_share(int64_t interval, int64_t dear, int calm)
{
    struct schedule schedule;
    schedule_init(&schedule, interval, 0, 0, 1);
    uint64_t busy_weight = 0, weight = 0;
    int64_t now = 0;
    for (int round = 0; round < calm + ROUNDS; round++) {
        now = schedule.due > now ? schedule.due : now;
        bool busy = round >= calm && now / (30 * dear) % 10 < 3;
        int64_t cost = busy ? dear : 5 * MICROSECOND;
        weight += round >= calm ? schedule.weight : 0;
        busy_weight += busy ? schedule.weight : 0;
        now += cost;
        schedule_note_cost(&schedule, cost);
        schedule_advance(&schedule, now, 0);
    }
    return 100 * busy_weight / weight;
}

static void cheap_rounds_get_no_more_weight_than_dear_ones(void **state)
{
    (void)state;
    for (int calm = 0; calm <= 1000; calm += 1000) {
        assert_in_range(dear_share(0, 100 * MICROSECOND, calm), 27, 33);
        assert_in_range(dear_share(0, 5 * MILLISECOND, calm), 27, 33);
        assert_in_range(dear_share(MILLISECOND, 5 * MILLISECOND, calm), 27, 33);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_phase_of_a_clock_in_lockstep_is_met_alike),
        cmocka_unit_test(lateness_does_not_lower_the_rate),
        cmocka_unit_test(the_interval_is_time_that_the_target_runs),
        cmocka_unit_test(the_interval_stretches_to_the_limit_and_little_further),
        cmocka_unit_test(rounds_come_no_faster_while_they_need_no_pause),
        cmocka_unit_test(short_pauses_stretch_nothing),
        cmocka_unit_test(cheap_rounds_get_no_more_weight_than_dear_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
