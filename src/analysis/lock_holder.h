/* From a thread's waits to the threads that held those locks. */
#ifndef WALLPROF_ANALYSIS_LOCK_HOLDER_H
#define WALLPROF_ANALYSIS_LOCK_HOLDER_H

#include "profile/profile.h"

/* The thread that held the lock during a wait of `waiter`, or NULL if the profile has none such.
 * It is in the same recording, and unless the lock is shared in the same process. */
const struct thread *holder_of(const struct profile *profile, const struct thread *waiter,
                               const struct run *wait);

/* The thread of `source` whose run a pool has as `wait`, in the view `shown`; or else the pool. */
const struct thread *waiter_in_pool(const struct profile *source, const struct profile *shown,
                                    const struct thread *pool, const struct run *wait);

/* The name of what a run waits on. */
const char *lock_name_of(const struct profile *profile, const struct run *wait);

struct holder_share {
    const struct run *longest; /* of the waits for this holder; NULL if there is no known holder */
    double weight;             /* of all of them */
};

/* The holder that a thread waited for most. Only waits in one of `stacks` and on `lock` count;
 * either may be NULL for all. Sets `*total` to the weight of those waits. */
struct holder_share main_holder(const struct profile *profile, const struct thread *waiter,
                                const struct int_map *stacks, const char *lock, double *total);

#endif
