/* Tells a wait for a lock from other waits. */
#ifndef WALLPROF_PROFILE_VIEW_CONTENTION_H
#define WALLPROF_PROFILE_VIEW_CONTENTION_H

#include "profile/view/call_site.h"

/* Whether the recording found the thread waiting for a mutex or a read-write lock. This needs no
 * names, but only glibc's locks are found, and imported profiles have no such record. */
bool run_found_a_lock(const struct run *run);

/* Whether the innermost frames are those of a wait for a mutex or a read-write lock. */
bool stack_waits_for_lock(const struct profile *profile, stack_id stack);

enum lock_sign {
    SIGN_NONE,
    /* One of the program's innermost functions is named after taking a lock, as is
     * MDL_context::acquire_lock or LockAcquire. */
    SIGN_OWN_NAME,
    SIGN_SEND,    /* no lock, but a send on a full channel */
    SIGN_FUTURE,  /* likewise, for the result of a future */
    SIGN_ONCE,    /* another thread runs an initializer */
    SIGN_LIBRARY, /* as for stack_waits_for_lock() */
};

static inline bool sign_is_of_lock(enum lock_sign sign)
{
    return sign == SIGN_OWN_NAME || sign >= SIGN_ONCE;
}

/* `by_name` is a cache with a byte for each string of the profile, at first 0. */
enum lock_sign stack_lock_sign(struct call_sites *sites, uint8_t *by_name, stack_id stack);

/* Whether the stack ends before it shows what the wait is for, as in a musl without unwind
 * tables, where locks and condition variables both come down to __timedwait. */
bool stack_is_cut_in_wait(const struct profile *profile, stack_id stack);

#endif
