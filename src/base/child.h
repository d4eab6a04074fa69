/* Helper programs run as child processes. */
#ifndef WALLPROF_BASE_CHILD_H
#define WALLPROF_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Where a program is, as the shell would find it, or NULL. The caller frees the path. */
char *child_find_program(const char *name);

struct child_setup {
    const char *const *argv;   /* ends in NULL; argv[0] is looked up on PATH */
    int input, output, errors; /* its descriptors 0, 1 and 2; -1 for /dev/null */
    bool own_session;          /* so that Ctrl-C does not reach it */
};

/* Starts a child with no signal blocked or ignored. Returns its pid, or -1. */
pid_t child_start(const struct child_setup *setup, struct error *error);

/* Forks a part of wallprof that is out of reach of what ends or stops the rest: its terminal, its
 * process group and its name. The child has all signals blocked, and of the descriptors only
 * `kept_fd` and standard error. Returns as fork() does. */
pid_t child_fork_helper(const char *name, int kept_fd);

/* Waits for the child's end and gives its status as a shell would: 128 + N for signal N.
 * Returns false if the deadline passes, or `wake_fd` (or -1) is readable, before that. */
bool child_wait(pid_t child, int64_t deadline, int wake_fd, int *status);

/* Sends `signal_number`, then SIGKILL once `grace` nanoseconds are over. Returns its status. */
int child_stop(pid_t child, int signal_number, int64_t grace);

#endif
