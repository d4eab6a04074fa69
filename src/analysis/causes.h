/* Follows waits from peer to peer, across threads and processes, to the end of the chain. */
#ifndef WALLPROF_ANALYSIS_CAUSES_H
#define WALLPROF_ANALYSIS_CAUSES_H

#include "analysis/doing.h"

enum {
    MOST_CAUSES = 8
};

/* The peer of the waits before it in the chain. */
struct cause {
    const struct thread *waiter;
    const struct wait *wait; /* one of those waits */
    size_t peer_count;       /* of the like peers that those waits had */
    double share;            /* of the time of those waits, from 0 to 1 */
    double doing_share;      /* likewise: how much of that `doing` stands for */
    struct doing doing;      /* what the peer did meanwhile; `run` is NULL if it was not recorded */
    uint64_t key;            /* the doing_key() of that */
    bool all_idle; /* the peer is a process of several threads, of which none was at work */
};

/* Starts as {0}; the caller frees `items`. */
struct cause_list {
    struct cause *items;
    size_t count, capacity;
};

/* The chain behind most of these waits, within the times from `start` to `end`. */
struct cause_list causes_find(struct time_judge *judge, const struct share_list *waits,
                              int64_t start, int64_t end);

#endif
