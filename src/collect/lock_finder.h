/* Decides whether a wait is on a lock, and who holds it. It names no holder on a guess: the call,
 * the lock's bytes, the code that waits and the holder's thread must all agree. */
#ifndef WALLPROF_COLLECT_LOCK_FINDER_H
#define WALLPROF_COLLECT_LOCK_FINDER_H

#include "collect/lock_layout.h"
#include "profile/profile.h"
#include "symbols/space/address_space.h"
#include "target/maps.h"

/* For one process. Starts with the first two members. */
struct lock_finder {
    pid_t pid;
    const struct address_space *space;
    struct int_map waiting_code; /* from a stack to the shapes of lock that it can wait on */
    struct int_map outer_ids;    /* from the target's thread ids to ours; 0 for none such */
    int64_t ids_expire;
    bool ids_differ;
    struct maps maps; /* read only for locks that processes may share */
    int64_t maps_read_at;
};

/* For a thread in `call` with this stack: returns what it waits on, whose address is 0 if that is
 * no futex. If it is a lock, this sets the kind and flags of `wait`, and a peer of this process. */
struct lock_reading lock_find(struct lock_finder *finder, const struct profile *profile,
                              stack_id stack, const struct thread_syscall *call,
                              const struct lock_copy *copy, struct wait *wait);

/* Our id for what the process calls thread `inner`, as of a second ago at most; or 0. The process
 * need not have such a thread. */
pid_t lock_finder_outer_id(struct lock_finder *finder, pid_t inner);
/* The process's mappings, read again if they are older than `max_age`. */
const struct maps *lock_finder_maps(struct lock_finder *finder, int64_t max_age);

void lock_finder_free(struct lock_finder *finder);

#endif
