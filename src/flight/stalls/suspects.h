/* A cheap look at the newest runs, which says whether a search for stalls is worth its cost. It
 * goes by which sleeps the earlier searches took for idle, and so it may be wrong either way. */
#ifndef WALLPROF_FLIGHT_STALLS_SUSPECTS_H
#define WALLPROF_FLIGHT_STALLS_SUSPECTS_H

#include "profile/view/time_use.h"

/* Starts as {0}. It has ids of one profile, which may grow. */
struct suspects {
    struct int_map idle; /* by kind of sleep: whether it was last judged so */
    int64_t learnt;      /* the profile's duration then */
};

/* Takes the judge's word on the sleeps since the last call. */
void suspects_learn(struct suspects *suspects, struct time_judge *judge);
/* Whether, since then, a thread may have gone without rest for `shortest` microseconds. A wait
 * that was long already then does not count. */
bool suspects_exist(const struct suspects *suspects, const struct profile *profile,
                    int64_t shortest);
/* Leaves it as {0}. */
void suspects_free(struct suspects *suspects);

#endif
