/* Who waited on which lock, who held it, and what the holder did meanwhile. */
#ifndef WALLPROF_ANALYSIS_LOCKS_H
#define WALLPROF_ANALYSIS_LOCKS_H

#include "analysis/deadlocks.h"
#include "profile/calltree.h"
#include "profile/view/view.h"

/* All times are in microseconds, summed over the waiting threads. */

/* A waiter or a holder of a lock. */
struct lock_user {
    const struct thread *thread; /* NULL for a holder that is not known, or has exited */
    int32_t tid;                 /* 0 for a holder that is not known */
    bool exited;
    bool shared; /* a holder that may be in any process */
    double time; /* that it waited, or that others waited for it */
};

/* Longest first. */
struct lock_users {
    struct lock_user *items;
    size_t count, capacity;
};

struct lock {
    const char *name;    /* the variable's, or else the address */
    enum wait_kind kind; /* WAIT_MUTEX, WAIT_RWLOCK, or WAIT_NONE if nothing holds it */
    double time;
    struct lock_users waiters, holders;
    /* The waiters' stacks, and the holders' at those times: finished and sorted. */
    struct calltree waiting, holding;
};

struct lock_table {
    struct view filtered;   /* the waiters are its threads */
    struct view unfiltered; /* the holders are its threads: no filter hides a holder */
    struct lock *locks;     /* mutexes and rwlocks, then the rest; each by time waited */
    size_t count, capacity;
    size_t held_count;              /* of the mutexes and rwlocks */
    struct deadlock_list deadlocks; /* in `unfiltered` */
};

/* Fails, saying so, if the profile has no record of locks. It must outlive the table. Pools are
 * never grouped here, since a holder is one thread. */
bool locks_open(struct lock_table *table, const struct profile *profile,
                const struct view_options *options, struct error *error);
void locks_close(struct lock_table *table);

/* The program's own function that waits, on the heaviest path: outside the module that calls the
 * kernel, and if possible outside the wrappers that C++ and Rust compile into the program. */
const char *lock_waiting_function(const struct lock *lock);

/* "mutex", "rwlock" or "futex". */
const char *lock_kind_name(enum wait_kind kind);

#endif
