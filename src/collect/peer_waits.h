/* What is at the other end of a sleeping thread's pipe, socket or poll set: see docs/peers.md.
 *
 * It touches no descriptor of the target's. The caller checks afterwards that the thread has not
 * run meanwhile, and asks again now and then while a wait lasts. */
#ifndef WALLPROF_COLLECT_PEER_WAITS_H
#define WALLPROF_COLLECT_PEER_WAITS_H

#include "collect/ids/renumbering.h"
#include "target/thread.h"

/* One serves all targets, on one thread. It keeps its own use of the CPU within a budget. */
struct peer_finder;

NEVER_NULL struct peer_finder *peer_finder_new(void);
/* Accepts NULL. */
void peer_finder_free(struct peer_finder *finder);
/* In a compaction, after the runs and the engine's waits. */
void peer_finder_renumber(struct peer_finder *finder, struct renumbering *renumbering);

/* Tells it for how long the wait that it is next asked about is known to have lasted. A part of the
 * budget is kept for those that last. */
void peer_finder_set_wait_age(struct peer_finder *finder, int64_t nanoseconds);

enum peer_call {
    PEER_READ,
    PEER_WRITE,
    PEER_CONNECT,
    PEER_ACCEPT,
};

enum peer_result {
    PEER_NONE,    /* it is no such wait, and `wait` is unchanged */
    PEER_PARTIAL, /* what it says is true, but the budget put off a part: ask again sooner */
    PEER_DONE,
};

/* For a call on a pipe or socket. Replaces `wait`, whose WAIT_TIMED and WAIT_RENEWED are then the
 * caller's to set. It sets WAIT_CLIENT_WAITS itself. */
enum peer_result peer_wait_on_descriptor(struct peer_finder *finder, struct profile *profile,
                                         pid_t pid, pid_t tid, int fd, enum peer_call call,
                                         struct wait *wait);

/* The same for epoll_wait, poll, select and their variants. PEER_NONE for any other call, and for
 * a poll or select of no descriptors, which is a timer. */
enum peer_result peer_wait_in_poll(struct peer_finder *finder, struct profile *profile, pid_t pid,
                                   pid_t tid, const struct thread_syscall *call, struct wait *wait);

/* For any other wait of a process that has one thread: adds WAIT_CLIENT_WAITS to `wait` if a client
 * awaits its answer. Never PEER_NONE. */
enum peer_result peer_wait_add_client(struct peer_finder *finder, pid_t pid, struct wait *wait);

#endif
