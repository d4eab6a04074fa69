/* The descriptors that a thread watches in epoll_wait, poll or select. */
#ifndef WALLPROF_TARGET_POLL_SET_H
#define WALLPROF_TARGET_POLL_SET_H

#include "target/open_files.h"
#include "target/thread.h"

enum poll_call {
    POLL_CALL_NONE, /* also a poll or select of no descriptors */
    POLL_CALL_EPOLL,
    POLL_CALL_POLL,
    POLL_CALL_SELECT,
};

enum poll_call poll_call_of(const struct thread_syscall *call);

struct poll_member {
    struct open_file file;
    bool reads, writes;
    bool edge_triggered; /* then it may be watched for room to write although it has room */
};

/* Starts as {0}; the caller frees `members`. */
struct poll_set {
    struct poll_member *members;
    size_t count, capacity;
};

enum {
    /* Reading more would take too long at a stretch. */
    POLL_SET_MOST_DESCRIPTORS = 32768,
    POLL_SET_MOST_POLLED = 4096,
};

/* Replaces the set with those that are watched for reading or writing. The kernel holds an epoll
 * set's mutex meanwhile, so check open_files_limit() against POLL_SET_MOST_DESCRIPTORS first. */
bool poll_set_read(struct poll_set *set, pid_t tid, const struct thread_syscall *call);

#endif
