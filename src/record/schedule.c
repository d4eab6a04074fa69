#include "record/schedule.h"

#include <math.h>

#include "base/clock.h"
#include "base/random.h"

/* Aiming a little under the limit leaves room for jitter, so that the limit itself, which would
 * make the intervals regular, seldom has to step in. */
static const double HEADROOM = 0.9;

/* The first pause includes the attach, and is about this many times as long as the later ones. */
static const double ATTACH_FACTOR = 4;

/* With less, wallprof uses up its share of a busy CPU, and cannot look while the target runs. */
static const int64_t SHORTEST_INTERVAL = 500 * MICROSECOND;
static const int64_t FIRST_COST = 50 * MICROSECOND;
/* The cost doubles at most in a round, and takes hundreds of rounds to halve. */
static const double COST_RETAINED = 0.998;

enum {
    FIRST_ROUNDS = 16
};

void schedule_init(struct schedule *schedule, int64_t interval, double max_share, int64_t now,
                   uint64_t seed)
{
    *schedule = (struct schedule){.interval = interval,
                                  .max_share = max_share,
                                  .random = seed,
                                  .start = now,
                                  .due = now,
                                  .cost = (double)FIRST_COST,
                                  .weight = 1};
}

void schedule_note_cost(struct schedule *schedule, int64_t cost)
{
    schedule->cost = fmax(schedule->cost * COST_RETAINED, fmin((double)cost, 2 * schedule->cost));
    if (schedule->interval < SHORTEST_INTERVAL)
        schedule->interval = SHORTEST_INTERVAL;
    if (schedule->rounds < FIRST_ROUNDS && schedule->cost > (double)schedule->interval)
        schedule->interval = (int64_t)(2 * schedule->cost);
    schedule->weight = (uint64_t)fmax(1, ceil(schedule->cost / (double)schedule->interval));
}

bool schedule_is_tight(const struct schedule *schedule)
{
    return schedule->cost > (double)schedule->interval / 8;
}

static double mean_interval(const struct schedule *schedule)
{
    if (schedule->max_share <= 0)
        return (double)schedule->interval;
    double stretched = schedule->typical_pause * (1 / (schedule->max_share * HEADROOM) - 1);
    return fmax((double)schedule->interval, stretched);
}

void schedule_advance(struct schedule *schedule, int64_t now, int64_t pause)
{
    schedule->paused += pause;
    schedule->rounds++;
    /* A round without a pause is given as much time as one with it. If rounds came faster while the
     * target is idle, that state would outweigh the others. */
    int64_t saved = pause > 0 ? 0 : (int64_t)schedule->typical_pause;
    if (pause > 0 && ++schedule->pauses == 1)
        schedule->typical_pause = (double)pause / ATTACH_FACTOR;
    else if (pause > 0)
        schedule->typical_pause +=
            ((double)pause - schedule->typical_pause) / fmin((double)schedule->pauses - 1, 8);

    /* Spread over one whole interval, so that work on a clock of that period is met in every
     * phase alike. Counted from the last due time, so that lateness does not lower the rate. */
    double chance = random_fraction(&schedule->random);
    double mean = mean_interval(schedule) * (double)schedule->weight;
    int64_t gap = saved + (int64_t)(mean * (0.5 + chance));
    int64_t due = schedule->due + pause + gap;
    if (pause > 0 || saved > 0 || due < now - 4 * schedule->interval * (int64_t)schedule->weight)
        due = now + gap;

    if (schedule->max_share > 0) {
        /* The limit must still hold when the next pause is over. */
        double paused = (double)schedule->paused + schedule->typical_pause;
        int64_t allowed =
            schedule->start + (int64_t)(paused / schedule->max_share - schedule->typical_pause);
        if (due < allowed)
            due = allowed + (int64_t)(mean * chance);
    }
    schedule->due = due;
}
