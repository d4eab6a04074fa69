/* How much the time in a function, or at any other place, would vary between two recordings.
 *
 * Successive samples of one wait are one observation, and so the unit here is the visit: a stretch
 * in which a thread stays in that place. The variance is that of a renewal-reward process, with a
 * cycle from the start of one visit to the start of the next. It is small for regular visits, and
 * large for those that come at random or in bursts. */
#ifndef WALLPROF_ANALYSIS_VISITS_H
#define WALLPROF_ANALYSIS_VISITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one profile shows of one place. */
struct visits {
    double weight;
    double count;
    double squares;        /* the sum of the squares of their lengths */
    double variance;       /* of the weight, as the cycles show it */
    double prior_variance; /* what few visits cannot rule out */
};

/* Takes the stays of one sequence after another. A sequence is, as a rule, a thread. */
struct visit_counter {
    struct visits *places;
    bool whole_runs;          /* the sequences were not cut from longer ones */
    struct open_visits *open; /* by place: what the current sequence has shown of it */
    uint32_t *seen;           /* the places that it has shown */
    size_t seen_count, seen_capacity;
};

void visits_begin(struct visit_counter *counter, size_t place_count, bool whole_runs);
/* Stays come in order. One that is given again, as for recursion, counts once. */
void visits_add(struct visit_counter *counter, uint32_t place, double start, double weight);
void visits_end_sequence(struct visit_counter *counter, double length);
/* Returns the visits by place. The caller frees them. */
struct visits *visits_finish(struct visit_counter *counter);

#endif
