/* Finds threads that wait for each other for good. */
#ifndef WALLPROF_ANALYSIS_DEADLOCKS_H
#define WALLPROF_ANALYSIS_DEADLOCKS_H

#include "profile/profile.h"

/* A thread that waits for the next one in its cycle. */
struct deadlock_link {
    const struct thread *thread;
    const struct run *run; /* its last */
    const char *lock;
};

/* Threads that waited for each other, with no timeout and no progress, for several samples and
 * until the end. */
struct deadlock {
    struct deadlock_link *links;
    size_t count;
    int64_t since; /* the time from which it was seen, in microseconds */
};

/* Points into its profile. */
struct deadlock_list {
    struct deadlock *deadlocks;
    size_t count, capacity;
};

struct deadlock_list deadlocks_find(const struct profile *profile);
void deadlocks_free(struct deadlock_list *list);

/* The thread that held the lock during a wait of `waiter`, or NULL if the profile has none such. */
const struct thread *holder_of(const struct profile *profile, const struct thread *waiter,
                               const struct run *wait);

/* The name of what a run waits on. */
const char *lock_name_of(const struct profile *profile, const struct run *wait);

#endif
