/* File locks, as /proc/locks and a descriptor's fdinfo list them. */
#ifndef WALLPROF_TARGET_FILE_LOCKS_H
#define WALLPROF_TARGET_FILE_LOCKS_H

#include "target/task.h"

enum file_lock_class {
    LOCK_OF_FLOCK,
    LOCK_OF_PROCESS,    /* a POSIX lock */
    LOCK_OF_DESCRIPTOR, /* an OFD lock */
};

/* One that is held, or that is asked for. */
struct file_lock {
    enum file_lock_class class;
    bool exclusive;
    pid_t pid; /* of the process that took it, which only for a POSIX lock must still hold it */
    uint64_t device, inode;
    int64_t first, last; /* bytes */
};

/* Finds the next held lock in the text of either file that keeps `wanted` from being granted, and
 * moves `*text` past it. */
bool file_lock_next_conflict(const char **text, const struct file_lock *wanted,
                             struct file_lock *held);

/* From a descriptor's fdinfo. The inode is 0 before Linux 5.14. */
struct fdinfo {
    int64_t position;
    uint64_t mount, inode;
};

bool fdinfo_read(pid_t tid, int fd, struct fdinfo *file);
/* The device of a mount that the thread or wallprof can see; or 0. */
uint64_t mount_device(pid_t tid, uint64_t mount);

#endif
