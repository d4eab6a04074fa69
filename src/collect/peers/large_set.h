/* A poll set too large to go through at each look. It is read seldom, and cut down to the members
 * that may matter: mostly the connections that the process made. */
#ifndef WALLPROF_COLLECT_PEERS_LARGE_SET_H
#define WALLPROF_COLLECT_PEERS_LARGE_SET_H

#include "collect/peers/look.h"
#include "target/poll_set.h"

enum {
    SMALL_SET = 256 /* members, at most */
};

/* Starts as {0}. All is as of the last reading, so some members may have been closed since. */
struct large_set {
    struct poll_set chosen;
    /* Where too many connections awaited an answer: how many of them are chosen, and left out. */
    size_t sampled, left_out;

    struct poll_set all; /* until the choice has been made */
    int64_t asked_at;    /* when large_set_may_matter() began, until it knows */
    int64_t read_at, read_cost, cost;
};

/* For a set that may be very large, before it is read: whether the process's user has made any TCP
 * connection. If not, that counts as a reading. False also while that is being found out. */
bool large_set_may_matter(struct look *look, struct large_set *large);
/* Takes over the members of a set that has just been read in `cost` of CPU time. */
void large_set_begin(struct look *look, struct large_set *large, struct poll_set *set,
                     int64_t cost);
/* Makes the choice, or goes on with it, unless that is done. */
void large_set_choose(struct look *look, struct large_set *large);
/* Whether it is time to read it again. That comes sooner if its peers were `of_interest`. */
bool large_set_is_old(const struct look *look, const struct large_set *large, bool of_interest);
void large_set_free(struct large_set *large);

#endif
