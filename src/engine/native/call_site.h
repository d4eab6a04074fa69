/* Finds the system call that a thread is in from its registers and its code, for when the kernel
 * does not tell: in a perf sample, and in any stop on AArch64. */
#ifndef WALLPROF_ENGINE_NATIVE_CALL_SITE_H
#define WALLPROF_ENGINE_NATIVE_CALL_SITE_H

#include "symbols/unwind/registers.h"

/* For a thread that is in the kernel. The number is SYSCALL_NONE unless the code shows it. Safe in
 * a signal handler. */
void call_site_read(pid_t tid, const struct registers *registers, struct thread_syscall *call);

#endif
