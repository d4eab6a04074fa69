/* Self and total for each function. A stack counts once, however often a function recurs in it. */
#ifndef WALLPROF_ANALYSIS_FLAT_H
#define WALLPROF_ANALYSIS_FLAT_H

#include "profile/calltree.h"

struct flat_row {
    string_id name;
    frame_id frame; /* one of the frames of that name */
    double self, total;
};

/* Starts as {0}. Filling it replaces its rows. */
struct flat_table {
    struct flat_row *rows;
    size_t count, capacity;
    double weight; /* of the whole tree */
};

/* These two take a finished tree that is not inverted, of whichever threads are wanted. */

/* A row for each function, sorted by self. */
void flat_functions(struct flat_table *table, const struct calltree *tree);
/* A row for each direct caller, and callee, of a function, sorted by total. `total` is the weight
 * of the stacks that hold that call, and `self` of those that end with it. */
void flat_neighbours(struct flat_table *callers, struct flat_table *callees,
                     const struct calltree *tree, string_id function);

enum flat_order {
    FLAT_BY_SELF, /* heaviest first */
    FLAT_BY_TOTAL,
    FLAT_BY_NAME,
};

void flat_sort(struct flat_table *table, const struct profile *profile, enum flat_order order);
void flat_free(struct flat_table *table);

#endif
