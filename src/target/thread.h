/* What /proc says of one thread. None of this wakes it. */
#ifndef WALLPROF_TARGET_THREAD_H
#define WALLPROF_TARGET_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "target/process.h"

/* Reads a small file of /proc/PID/task/TID as a string. False, with errno set, on failure. */
bool thread_read_file(pid_t pid, pid_t tid, const char *name, char *out, size_t size);

struct thread_stat {
    char name[TASK_NAME_SIZE];
    char state;   /* R, S, D, T (stopped), t (stopped by a tracer), Z and so on */
    bool exiting; /* it will run no more of the program's code */
    /* One of io_uring's or vhost's. It has no user stack, and a stop ends its work in hand. */
    bool kernel_worker;
    uint64_t birth;   /* in clock ticks since boot */
    uint64_t pending; /* of signals 1 to 31, those sent to this thread; see signals_have() */
    int exit_status;  /* of a zombie, as wait() would give it */
};

bool thread_parse_stat(const char *text, struct thread_stat *stat);
bool thread_read_stat(pid_t pid, pid_t tid, struct thread_stat *stat);

/* From `schedstat`. All 0 if the kernel does not say. */
struct thread_schedstat {
    uint64_t ran;    /* nanoseconds on a CPU, up to the last tick or switch */
    uint64_t queued; /* nanoseconds spent waiting for a CPU, up to the last turn */
    uint64_t turns;  /* how often it has been given one */
};

struct thread_schedstat thread_parse_schedstat(const char *text);
struct thread_schedstat thread_read_schedstat(pid_t pid, pid_t tid);
uint64_t thread_read_turns(pid_t pid, pid_t tid);
/* Whether the kernel keeps those counts, asked of a live thread. */
bool thread_has_schedstat(pid_t pid, pid_t tid);

/* Whether it has a child process that was born in the last `seconds`, and passes `test` (or NULL).
 */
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
