/* A thread's scheduling counts, children and system call, from /proc. None of this wakes it. */
#ifndef WALLPROF_TARGET_THREAD_H
#define WALLPROF_TARGET_THREAD_H

#include "target/process.h"

/* From `schedstat`. All 0 if the kernel does not say. */
struct thread_schedstat {
    uint64_t ran;        /* nanoseconds on a CPU, up to the last tick or switch */
    uint64_t queued;     /* nanoseconds spent waiting for a CPU, up to its last timeslice */
    uint64_t timeslices; /* the number of its timeslices */
};

struct thread_schedstat thread_parse_schedstat(const char *text);
struct thread_schedstat thread_read_schedstat(pid_t pid, pid_t tid);
uint64_t thread_read_timeslices(pid_t pid, pid_t tid);
/* Whether the kernel keeps those counts, asked of a live thread. */
bool thread_has_schedstat(pid_t pid, pid_t tid);

/* Whether it has a child process that started in the last `seconds` and passes `test`, which may be
 * NULL. */
bool thread_has_young_child(pid_t pid, pid_t tid, unsigned seconds, bool (*test)(pid_t child));

enum {
    SYSCALL_NONE = -1,
    SYSCALL_ARGUMENTS = 6
};

/* Where a thread that is off the CPU entered the kernel. */
struct thread_syscall {
    long number; /* or SYSCALL_NONE, as in a page fault */
    uint64_t arguments[SYSCALL_ARGUMENTS];
    uint64_t sp, pc;
};

/* Both fail while the thread is running. Reading needs the right to ptrace it. */
bool thread_parse_syscall(const char *text, struct thread_syscall *call);
bool thread_read_syscall(pid_t pid, pid_t tid, struct thread_syscall *call);

#endif
