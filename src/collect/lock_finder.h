/* Decides whether a wait is on a lock, and who holds it. It names no holder on a guess: the call,
 * the lock's bytes, the code that waits and the holder's thread must all agree. */
#ifndef WALLPROF_COLLECT_LOCK_FINDER_H
#define WALLPROF_COLLECT_LOCK_FINDER_H

#include "collect/lock_layout.h"
#include "profile/profile.h"
#include "symbols/space/address_space.h"

/* For one process. Starts with the first two members. */
struct lock_finder {
    pid_t pid;
    const struct address_space *space;
    struct int_map waiting_code; /* from a stack to the shapes of lock that it can wait on */
    struct int_map outer_ids;    /* from the target's thread ids to ours; 0 for none such */
    int64_t ids_expire;
    bool ids_differ;
};

/* For a thread in `call` with this stack: returns the address that it waits on, or 0. If that is a
 * lock, it sets the kind, peer and flags of `wait`. */
uint64_t lock_find(struct lock_finder *finder, const struct profile *profile, stack_id stack,
                   const struct thread_syscall *call, const struct lock_copy *copy,
                   struct wait *wait);

void lock_finder_free(struct lock_finder *finder);

#endif
