/* Sums the stacks that a peer had while others waited for it. */
#ifndef WALLPROF_ANALYSIS_PEER_STACKS_H
#define WALLPROF_ANALYSIS_PEER_STACKS_H

#include "profile/calltree.h"
#include "profile/view/time_use.h"
#include "profile/view/view.h"

/* The start or the end of a wait. */
struct wait_edge {
    int64_t time;
    int change; /* in the number of waiters */
};

/* The waits for one peer. Starts as {0}; the caller frees `items`. */
struct wait_edges {
    struct wait_edge *items;
    size_t count, capacity;
};

void wait_edges_add(struct wait_edges *edges, const struct run *wait);

/* Adds to the tree what the peer of `wait` did during the edges' waits, in microseconds for each
 * waiter. The tree is of `view`, which must keep all the runs of the judge's profile. Of a process
 * with several threads, idle time is left out. Sorts the edges. */
void peer_stacks_add(struct calltree *tree, const struct view *view, struct time_judge *judge,
                     const struct thread *waiter, const struct wait *wait,
                     struct wait_edges *edges);

#endif
