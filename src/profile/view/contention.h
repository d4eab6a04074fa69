/* Tells contention, which is a wait for a lock or for room to write, from a wait for work. */
#ifndef WALLPROF_PROFILE_VIEW_CONTENTION_H
#define WALLPROF_PROFILE_VIEW_CONTENTION_H

#include "profile/profile.h"

/* Whether the recording found the thread waiting for a mutex or a read-write lock. This needs no
 * names, but only glibc's locks are found, and imported profiles have no such record. */
bool run_found_a_lock(const struct run *run);

/* Whether the innermost frames are those of a wait for a mutex or a read-write lock. */
bool stack_waits_for_lock(const struct profile *profile, stack_id stack);

/* Whether a sleeper waits for a lock on a file, or for room to write: by its system call where
 * that was recorded, and else by its innermost function. */
bool activity_waits_for_file(const struct profile *profile, const struct activity *activity);

/* Whether the stack ends before it shows what the wait is for, as in a musl without unwind
 * tables, where locks and condition variables both come down to __timedwait. */
bool stack_is_cut_in_wait(const struct profile *profile, stack_id stack);

#endif
