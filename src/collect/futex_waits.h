/* Waits on a lock, a condition variable or any other futex. Only the stack tells which. */
#ifndef WALLPROF_COLLECT_FUTEX_WAITS_H
#define WALLPROF_COLLECT_FUTEX_WAITS_H

#include "collect/collector.h"

/* For a thread in `call`, given its stack and a copy of what it waits on. It touches no thread. The
 * kind is WAIT_NONE for any other call. */
struct wait futex_wait_from_copy(struct collector *collector, struct target *target,
                                 const struct thread_syscall *call, stack_id stack,
                                 const struct lock_copy *copy);
/* The same for a thread that is asleep in a running process: takes the copy too. */
struct wait futex_wait_of_sleeper(struct collector *collector, struct target *target, pid_t tid,
                                  const struct thread_syscall *call, stack_id stack);

#endif
