/* Sums up the members of a poll set as one wait. */
#ifndef WALLPROF_COLLECT_PEERS_POLL_SUM_H
#define WALLPROF_COLLECT_PEERS_POLL_SUM_H

#include "collect/peers/look.h"
#include "target/poll_set.h"

enum {
    POLL_WITNESSES = 4
};

struct poll_sum {
    struct wait wait;
    /* With WAIT_ANSWER_DUE: the inodes of some of those connections, the latest to ask. */
    uint32_t witnesses[POLL_WITNESSES];
    size_t witness_count;
};

enum poll_extent {
    POLL_WHOLE,
    POLL_WHOLE_EPOLL, /* which is there for an event loop rather than for one call */
    POLL_PART,        /* some members, as they were a while ago */
    POLL_SAMPLE,      /* likewise, and they stand for others whose process is not known */
};

struct poll_sum poll_sum_up(struct look *look, const struct poll_set *set, enum poll_extent extent);

#endif
