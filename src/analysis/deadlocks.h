/* Finds cycles of threads that each wait for the next: for its lock, its end, or its pipe. */
#ifndef WALLPROF_ANALYSIS_DEADLOCKS_H
#define WALLPROF_ANALYSIS_DEADLOCKS_H

#include "profile/profile.h"

/* A thread that waits for the next one in the deadlock. */
struct deadlock_link {
    const struct thread *thread;
    const struct run *run; /* its last */
    const char *lock;      /* the name of the object; "" for a join or a child */
};

/* Threads that waited for each other, with no timeout and no progress, for several samples and
 * until the end. */
struct deadlock {
    struct deadlock_link *links;
    size_t count;
    int64_t since;    /* the time from which it was seen, in microseconds */
    bool follows_gap; /* so it may have begun before that */
};

/* Points into its profile. */
struct deadlock_list {
    struct deadlock *deadlocks;
    size_t count, capacity;
};

/* The caller frees the list. */
struct deadlock_list deadlocks_find(const struct profile *profile);
void deadlocks_free(struct deadlock_list *list);

#endif
