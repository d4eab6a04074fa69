/* Who waited on what, who was at the other end, and what that peer did meanwhile. */
#ifndef WALLPROF_ANALYSIS_WAITS_H
#define WALLPROF_ANALYSIS_WAITS_H

#include "analysis/deadlocks.h"
#include "profile/calltree.h"
#include "profile/view/time_use.h"
#include "profile/view/view.h"

/* All times are in the table's `unit`, summed over the waiting threads. */

/* A waiter, or a peer: a lock's holder, a joined thread, a child, or the process at the other end
 * of a pipe or socket. */
struct wait_user {
    /* Of a process, its first thread. NULL for a peer that is not known, was not recorded, or has
     * exited. */
    const struct thread *thread;
    double time; /* that it waited, or that others waited for it */
    /* Of a peer, else {0}: one of the waits for it, and whose that was, in the table's `source`. */
    struct wait wait;
    const struct thread *waiter;
};

/* Longest first. */
struct wait_users {
    struct wait_user *items;
    size_t count, capacity;
};

/* The waits on one object. Those with no object, or on a futex with no known holder, are grouped by
 * their call site. */
struct wait_group {
    enum time_use use; /* USE_BLOCKED, USE_IDLE, or USE_UNKNOWN if the stacks do not tell */
    bool is_lock;      /* by its kind, or by the names in its stacks */
    double time;
    size_t objects, sites; /* how many different ones */

    /* These three are of the table's `source`. */
    struct activity activity; /* of the longest wait, which gives the kind and the object */
    const char *name;         /* of that object; "" if there is none */
    frame_id site;            /* the program's own function that waited most */

    struct wait_users waiters;
    struct wait_users peers; /* empty if none is known; else the unknown ones are one item */
    /* The waiters' stacks, and unless they were idle the peers' at those times: finished and
     * sorted. Of a process with several threads, those that were not idle are summed. */
    struct calltree waiting, meanwhile;
};

/* Whether it is a lock of a kind whose holder is never known. */
static inline bool wait_group_lacks_holder(const struct wait_group *group)
{
    enum wait_kind kind = group->activity.wait.kind;
    return group->is_lock && !wait_is_for_lock(kind) && kind != WAIT_FILE_LOCK;
}

struct wait_table {
    const struct profile *source;
    struct view filtered;   /* the waiters are its threads */
    struct view unfiltered; /* the peers are its threads: no filter hides a peer */
    enum weight_unit unit;  /* microseconds, if the profile knows them */
    /* The blocked ones, then the others; each by time waited. */
    struct wait_group *groups;
    size_t count, capacity;
    size_t blocked_count;
    struct deadlock_list deadlocks; /* in `unfiltered` */
};

/* Every wait. Fails, saying so, for a profile of CPU time. The profile must outlive the table,
 * which the caller closes. Pools are never grouped here, since a holder is one thread. */
bool waits_open(struct wait_table *table, const struct profile *profile,
                const struct view_options *options, struct error *error);
/* The same for locks and other futexes only. Fails if the profile has no record of locks. */
bool waits_open_locks(struct wait_table *table, const struct profile *profile,
                      const struct view_options *options, struct error *error);
/* Accepts {0}. */
void waits_close(struct wait_table *table);

#endif
