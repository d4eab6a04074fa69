/* The gdb process, from fork to reaping. */
#ifndef MI_PRIVATE_CHILD_H
#define MI_PRIVATE_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Each descriptor is -1 once closed. The first three never block. */
struct mi_child {
    pid_t pid;
    int input;  /* writes to its stdin */
    int output; /* reads its stdout */
    int errors; /* reads its stderr */
    /* The other end of `input`. While we hold it, no write can raise SIGPIPE. */
    int input_reader;
    /* Readable once it has ended; its pipes cannot tell, since its own children may hold them.
     * -1 where the kernel has no pidfd. */
    int end_watch;
};

/* Runs the program as mi_spawn() says. On failure, returns false with errno set, and holds
 * nothing. */
bool mi_child_start(struct mi_child *child, const char *const *argv, const char *const *changes);

/* Whether it has ended, and if so how, in words. Neither waits nor reaps. */
bool mi_child_has_ended(const struct mi_child *child, char *how, size_t size);

/* Kills its process group unless it has ended, reaps it, and closes the descriptors. */
void mi_child_finish(struct mi_child *child);

/* Closes `*fd` unless it is -1, and makes it so. */
void mi_close_fd(int *fd);

#endif
