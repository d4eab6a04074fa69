/* What a thread in a system call waits on, and for whom. */
#ifndef WALLPROF_COLLECT_WAITS_H
#define WALLPROF_COLLECT_WAITS_H

#include "collect/collector.h"

/* For a thread in `call`, given its stack and a copy of what it waits on. It touches no thread. */
struct wait collector_wait(struct collector *collector, struct target *target,
                           const struct thread_syscall *call, stack_id stack,
                           const struct lock_copy *copy);
/* The same for a thread that is asleep in a running process: takes the copy too. */
struct wait collector_sleeper_wait(struct collector *collector, struct target *target, pid_t tid,
                                   const struct thread_syscall *call, stack_id stack);

#endif
