#include "analysis/visits.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

struct open_visits {
    double count, weight;
    double first_start;
    double start, end; /* of the latest visit */
    /* Over the closed periods, the sums of products of a visit's length and its period's. */
    double visit_visit, visit_period, period_period;
};

void visits_begin(struct visit_counter *counter, size_t key_count, bool whole_runs)
{
    *counter = (struct visit_counter){
        .by_key = must_calloc(key_count, sizeof *counter->by_key),
        .whole_runs = whole_runs,
        .open = must_calloc(key_count, sizeof *counter->open),
    };
}

static void close_period(struct open_visits *open, double end)
{
    double visit = open->end - open->start, period = end - open->start;
    open->visit_visit += visit * visit;
    open->visit_period += visit * period;
    open->period_period += period * period;
}

void visits_add(struct visit_counter *counter, uint32_t key, double start, double weight)
{
    struct open_visits *open = &counter->open[key];
    if (open->count == 0) {
        ARRAY_PUSH(counter->seen, counter->seen_count, counter->seen_capacity, key);
        *open = (struct open_visits){.count = 1, .first_start = start, .start = start};
    } else if (start < open->end) {
        return;
    } else if (start > open->end) {
        close_period(open, start);
        open->count++;
        open->start = start;
    }
    open->end = start + weight;
    open->weight += weight;
}

/* The gap after the last visit. A part of a longer run wraps around to its start, so that a single
 * burst is a single observation. In a whole run, the time before and after is another phase of the
 * program, so the mean gap is used. */
static double last_gap(const struct visit_counter *counter, const struct open_visits *open,
                       double length)
{
    double span = open->end - open->first_start;
    if (!counter->whole_runs)
        return fmax(length - span, 0);
    return open->count > 1 ? (span - open->weight) / (open->count - 1) : 0;
}

/* The variance of one more visit, with an exponential length and gap. It shrinks as more periods
 * prove regular, down to what the ends of a recording add by cutting a period short. */
static double prior_variance(double count, double deviation, double residuals)
{
    double of_one = 2 * deviation * deviation;
    return fmin(of_one, fmax(of_one / 8, (3 * of_one + 8 * residuals) / count));
}

static void add_sequence(struct visits *visits, struct open_visits *open, double gap, double length)
{
    close_period(open, open->end + gap);
    double rate = open->weight / (open->end + gap - open->first_start);
    double residuals =
        open->visit_visit - 2 * rate * open->visit_period + rate * rate * open->period_period;
    if (open->count > 1)
        visits->variance += fmax(residuals, 0) * open->count / (open->count - 1);
    double deviation = fmax(1 - open->weight / length, 0) * open->weight / open->count;
    visits->prior_variance += prior_variance(open->count, deviation, residuals);
    visits->squares += open->visit_visit;
    visits->weight += open->weight;
    visits->count += open->count;
}

void visits_end_sequence(struct visit_counter *counter, double length)
{
    while (counter->seen_count) {
        uint32_t key = counter->seen[--counter->seen_count];
        struct open_visits *open = &counter->open[key];
        add_sequence(&counter->by_key[key], open, last_gap(counter, open, length), length);
        open->count = 0;
    }
}

struct visits *visits_finish(struct visit_counter *counter)
{
    free(counter->open);
    free(counter->seen);
    return counter->by_key;
}
