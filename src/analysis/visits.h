/* How much the time in a function, or in a node of a tree, would vary between two recordings. A key
 * is the number that the caller gives to such a thing.
 *
 * Successive samples of one wait are one observation, so the unit here is the visit: an unbroken
 * time that a thread spends in it. The variance is that of a renewal-reward process, with a period
 * from the start of one visit to the start of the next. It is small for regular visits, and large
 * for those that come at random or in bursts. */
#ifndef WALLPROF_ANALYSIS_VISITS_H
#define WALLPROF_ANALYSIS_VISITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The visits to one key in one profile. */
struct visits {
    double weight;
    double count;
    double squares;        /* the sum of the squares of their lengths */
    double variance;       /* of the weight, as the periods show it */
    double prior_variance; /* added because few visits may underestimate it */
};

/* Takes the segments of one sequence after another. A sequence is, as a rule, a thread. */
struct visit_counter {
    struct visits *by_key;
    bool whole_runs;          /* the sequences were not cut from longer ones */
    struct open_visits *open; /* by key: its visits in the current sequence */
    uint32_t *seen;           /* the keys that have such visits */
    size_t seen_count, seen_capacity;
};

/* Keys run from 0 to `key_count` - 1. */
void visits_begin(struct visit_counter *counter, size_t key_count, bool whole_runs);
/* Segments come in order. One that is given again, as for recursion, counts once. */
void visits_add(struct visit_counter *counter, uint32_t key, double start, double weight);
/* `length` is the weight of the whole sequence. */
void visits_end_sequence(struct visit_counter *counter, double length);
/* Returns the visits by key. The caller frees them. */
struct visits *visits_finish(struct visit_counter *counter);

#endif
