/* Finds the process that holds a file lock. The evidence is a descriptor of its own whose fdinfo
 * lists the lock: /proc/locks has no pid for an OFD lock, and may have a stale one for a flock. */
#ifndef WALLPROF_COLLECT_FILE_LOCK_HOLDERS_H
#define WALLPROF_COLLECT_FILE_LOCK_HOLDERS_H

#include "base/hash.h"
#include "target/file_locks.h"

/* Serves all targets. Starts as {0}. */
struct file_lock_holders {
    /* Descriptors that have held or awaited a lock; the latest holder comes first. */
    struct lock_descriptor *descriptors;
    size_t count, capacity;
    struct buffer listed; /* /proc/locks */
    int64_t listed_at;
    struct int_map failed;  /* from a hash of a request to when a search for it last failed */
    struct int_map reached; /* and to how far from its pid one came before its time was up */
    int64_t paid_until;     /* searches use a fixed share of the time up to here */
    struct int_map devices; /* by mount, as of `devices_at` */
    int64_t devices_at;
};

/* A lock that process `lock.pid` asks for. The inode is 0 if too little is known of it. */
struct lock_request {
    struct file_lock lock;
    int fd;
    int64_t since; /* when it was first seen, by clock_now() */
};

struct lock_holder {
    pid_t pid; /* 0 if none was found */
    char name[TASK_NAME_SIZE];
};

/* mount_device(), as of a second ago at most. */
uint64_t file_lock_device(struct file_lock_holders *holders, pid_t tid, uint64_t mount);

/* For a new request: its process may well be the next holder. */
void file_lock_note_request(struct file_lock_holders *holders, const struct lock_request *request);
/* One of the processes that keep the request waiting, by evidence no older than `max_age`. */
struct lock_holder file_lock_find_holder(struct file_lock_holders *holders,
                                         const struct lock_request *request, int64_t max_age);

void file_lock_holders_free(struct file_lock_holders *holders);

#endif
