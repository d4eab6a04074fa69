/* A poll set too large to go through at each look. It is read seldom, and cut down to the members
 * that may matter: mostly the connections that the process made. */
#ifndef WALLPROF_COLLECT_PEERS_LARGE_SET_H
#define WALLPROF_COLLECT_PEERS_LARGE_SET_H

#include "collect/peers/look.h"
#include "target/poll_set.h"

enum {
    SMALL_SET = 256 /* members, at most */
};

/* Starts as {0}. */
struct large_set {
    struct poll_set chosen; /* as of the last reading, so some may have been closed since */

    /* Each member goes from the first to the second, if the process made it, and on to `chosen`. */
    struct poll_set unsorted, outgoing;
    int64_t read_at, read_cost, cost;
};

/* Takes over the members of a set that has just been read in `cost` of CPU time. */
void large_set_begin(struct look *look, struct large_set *large, struct poll_set *set,
                     int64_t cost);
/* Goes on choosing, as far as the budget allows. */
void large_set_choose(struct look *look, struct large_set *large);
/* Whether it is time to read it again. That comes sooner if its peers were `of_interest`. */
bool large_set_is_old(const struct look *look, const struct large_set *large, bool of_interest);
void large_set_free(struct large_set *large);

#endif
