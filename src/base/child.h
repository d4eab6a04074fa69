/* Child processes. Every fork in wallprof is made here. */
#ifndef WALLPROF_BASE_CHILD_H
#define WALLPROF_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Where a program is, as the shell would find it, or NULL. The caller frees the path. */
char *child_find_program(const char *name);

/* What a child's standard stream may be, besides a descriptor of ours. */
enum {
    CHILD_NULL = -1,    /* /dev/null */
    CHILD_PIPE = -2,    /* a pipe, whose other end we get; that end does not block */
    CHILD_CAPTURE = -3, /* a file in memory, for child_captured() */
};

/* Ctrl-C reaches only a child in our group. */
enum child_group {
    CHILD_OUR_GROUP,
    CHILD_OWN_GROUP,
    CHILD_OWN_SESSION,
};

struct child_options {
    const char *const *argv;        /* ends in NULL; argv[0] is looked up on PATH */
    int (*function)(void *context); /* runs if `argv` is NULL, and returns the exit status */
    int input, output, errors;      /* its descriptors 0, 1 and 2; always give all three */
    enum child_group group;
    const char *const *environment; /* "NAME=value" sets, "NAME" removes; ends in NULL */
    bool ends_with_us;              /* it gets SIGTERM when the calling thread ends */
    bool inherits_signals;          /* our mask and actions; otherwise the default actions */
    const int *blocked;             /* without that, the signals that it has blocked; ends in 0 */
    bool closes_other_fds;          /* even those that an exec would keep */
    /* If not 0, a program gets our present limit on open files, but at most this. Otherwise it
     * gets the limit that wallprof was given. */
    unsigned max_open_files;

    /* Runs in the child, just before the exec. */
    void (*in_child)(void *context);
    /* Runs in the parent, just after the fork. `exec_fd` reads a pipe that the exec closes. */
    void (*in_parent)(void *context, pid_t child, int exec_fd);
    void *context;
};

struct child {
    pid_t pid;
    int input, output, errors; /* ours, for CHILD_PIPE and CHILD_CAPTURE; otherwise -1 */
};

/* Returns once the program runs. On failure nothing is left open, and the pid is -1. */
bool child_spawn(struct child *child, const struct child_options *options, struct error *error);

/* What a child has written to a CHILD_CAPTURE stream, less a final newline. The caller frees it. */
char *child_captured(int fd);

/* Closes our descriptors of its streams. It neither stops the child nor waits for it. */
void child_close(struct child *child);

/* Forks a part of wallprof that is out of reach of what ends or stops the rest: its terminal, its
 * process group and its name. Returns as fork() does. In each process `*fd` is one end of a socket
 * pair, which shows end of file once the other has closed it or died. The child has all signals
 * blocked, and no other descriptor but standard error. */
pid_t child_start_helper(const char *name, int *fd);

/* Waits for the child's end and gives its status as a shell would: 128 + N for signal N.
 * Returns false if the deadline passes, or `wake_fd` (or -1) is readable, before that. */
bool child_wait(pid_t child, int64_t deadline, int wake_fd, int *status);

/* Sends `signal_number`, then SIGKILL once `grace` nanoseconds are over. Returns its status. */
int child_stop(pid_t child, int signal_number, int64_t grace);

#endif
