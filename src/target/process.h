/* What /proc says of a process as a whole. */
#ifndef WALLPROF_TARGET_PROCESS_H
#define WALLPROF_TARGET_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    TASK_NAME_SIZE = 64
};

/* From the `status` file of a process or thread. */
struct task_status {
    char name[TASK_NAME_SIZE];
    char state; /* R, S, D, T, t, Z and so on, as in ps */
    pid_t process, parent, tracer;
    pid_t inner_id; /* its id in its own PID namespace */
    uid_t uid, effective_uid, saved_uid;
    bool kernel_thread;
    bool seccomp;
    uint64_t pending;        /* signals sent to this thread; see signals_have() */
    uint64_t shared_pending; /* sent to its process, likewise */
    uint64_t caught;         /* signals with a handler, likewise */
    uint64_t ignored;        /* those set to SIG_IGN, likewise */
    uint64_t blocked;        /* by this thread, likewise */
    /* The signals that wait in all its user's processes; past the limit they lose their sender. */
    uint64_t signals_queued, signal_limit;
    uint64_t sleeps;       /* how often the thread has left the CPU to wait */
    uint64_t preemptions;  /* and how often it was taken off */
    uint64_t capabilities; /* the effective ones */
};

static inline bool signals_have(uint64_t signals, int number)
{
    return signals >> (number - 1) & 1;
}

/* From the file's text. It allocates nothing. */
void task_parse_status(const char *text, pid_t id, struct task_status *status);
/* `id` is a process or any of its threads. Returns false, with errno set, if it is gone. */
bool task_read_status(pid_t id, struct task_status *status);

/* Starts as {0}; the caller frees `ids`. */
struct id_list {
    pid_t *ids;
    size_t count, capacity;
};

/* Replaces the list with the process's threads, oldest first. False if the process is gone. */
bool process_list_threads(pid_t pid, struct id_list *list);

/* Calls `test` for each thread, and returns the first for which it is true; or 0. */
pid_t process_find_thread(pid_t pid, bool (*test)(pid_t pid, pid_t tid));

/* The first thread that is a worker of the kernel's, such as io_uring's; or 0. */
pid_t process_find_kernel_worker(pid_t pid);

/* A thread through which the process's memory and files can be reached: the main thread,
 * unless that has exited. 0 once the process has ended. */
pid_t process_live_thread(pid_t pid);

/* When the process began, in clock ticks since boot; 0 if it is gone. With the pid, this tells
 * it from a later process that has the same number. */
uint64_t process_birth(pid_t pid);

/* The arguments joined by spaces. The caller frees them. */
char *process_command_line(pid_t pid);

/* Copies memory through a live thread, without stopping it. Returns the number of bytes copied,
 * which is less than `length` where the mapping ends. */
size_t process_read_memory(pid_t tid, uint64_t address, void *out, size_t length);

#endif
