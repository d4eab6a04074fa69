/* What /proc says of a process as a whole. */
#ifndef WALLPROF_TARGET_PROCESS_H
#define WALLPROF_TARGET_PROCESS_H

#include "target/task.h"

enum {
    PROCESS_NAME_LENGTH = 15,   /* the kernel cuts a name there */
    PROCESS_MOST_ANCESTORS = 64 /* ends a walk up the parents, which can change meanwhile */
};

/* A list of thread ids. Starts as {0}; the caller frees `ids`. */
struct tid_list {
    pid_t *ids;
    size_t count, capacity;
};

bool tid_list_has(const struct tid_list *list, pid_t tid);

/* Replaces the list with the process's threads, oldest first. False if the process is gone. */
bool process_list_threads(pid_t pid, struct tid_list *list);

/* The same for the processes of the machine. False, with errno set, if /proc cannot be listed. */
bool process_list_all(struct tid_list *list);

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
/* What that gives for a process that is born now. */
uint64_t process_ticks_now(void);
/* Whether the process of that birth still has the pid, and has not ended. */
bool process_lives(pid_t pid, uint64_t birth);

/* Whether `ancestor` is its parent, or one of the next few dozen above that. */
bool process_descends_from(pid_t pid, pid_t ancestor);
/* Whether we lack the right to signal it, which the right to trace it does not imply. */
bool process_refuses_signals(pid_t pid);

/* The path of the program that a live thread runs, or "". The caller frees it. */
char *process_program_path(pid_t tid);

/* Whether wallprof has this CAP_ capability. */
bool process_has_own_capability(int capability);

/* The arguments joined by spaces. The caller frees them. */
char *process_command_line(pid_t pid);
/* The same, and whether the process of that `name` has written a title over its arguments. */
char *process_title(pid_t pid, const char *name, bool *retitled);

/* Copies memory through a live thread, without stopping it. Returns the number of bytes copied,
 * which is less than `length` where the mapping ends. */
size_t process_read_memory(pid_t tid, uint64_t address, void *out, size_t length);

#endif
