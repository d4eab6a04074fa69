/* System calls: their names, and how each takes to being interrupted. */
#ifndef WALLPROF_ENGINE_NATIVE_SYSCALLS_H
#define WALLPROF_ENGINE_NATIVE_SYSCALLS_H

#include <stdbool.h>

#include "profile/profile.h"
#include "target/thread.h"

/* By number, with gaps; made from the kernel's headers by the build. */
extern const char *const syscall_names[];
extern const size_t syscall_name_count;

/* 0 for SYSCALL_NONE. */
string_id syscall_intern(struct profile *profile, long number);

/* Whether the call has done nothing when it fails with EINTR, so that it can be made again. */
bool syscall_may_restart(long number);

/* Whether a thread that is asleep in this call can be stopped and be none the wiser: it gets no
 * error and no short count, and wakes when it would have. */
bool syscall_survives_stop(const struct thread_syscall *call);

/* Whether the call is there to wait, rather than to work. */
bool syscall_is_wait(const struct thread_syscall *call);

/* Whether a stop may make it return after writing only a part. */
bool syscall_is_write(long number);

#endif
