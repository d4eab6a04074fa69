/* Sums of weights, by a key. */
#ifndef WALLPROF_FORMAT_PPROF_WEIGHTS_H
#define WALLPROF_FORMAT_PPROF_WEIGHTS_H

#include "base/alloc.h"
#include "base/hash.h"

struct keyed_weight {
    uint64_t key;
    double weight;
};

/* Starts as {0}. The items are in the order of first addition. */
struct weights {
    struct keyed_weight *items;
    size_t count, capacity;
    struct int_map places;
};

void weights_add(struct weights *weights, uint64_t key, double weight);
/* Leaves them empty and usable. */
void weights_free(struct weights *weights);

/* For each of `count` weights, its place from 0 if the heaviest came first; of equal ones, the
 * earlier. The caller frees the ranks. */
NEVER_NULL size_t *weights_rank(const double *weights, size_t count);

#endif
