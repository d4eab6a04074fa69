/* Which pipes and sockets a process has open, from /proc/PID/fd. It opens none of them. */
#ifndef WALLPROF_TARGET_OPEN_FILES_H
#define WALLPROF_TARGET_OPEN_FILES_H

#include <dirent.h>

#include "target/task.h"

enum open_file_type {
    OPEN_OTHER,
    OPEN_PIPE, /* or a FIFO */
    OPEN_SOCKET,
};

struct open_file {
    uint64_t key; /* the same in every process that has it; a socket's is its inode */
    int fd;
    enum open_file_type type;
};

enum {
    OPEN_READS = 1 << 0,
    OPEN_WRITES = 1 << 1,
};

/* False if the thread has no such descriptor, or may not be looked at. */
bool open_file_read(pid_t tid, int fd, struct open_file *file);
/* Whether the descriptor still stands for that file. */
bool open_file_is_held(pid_t tid, const struct open_file *file);
/* What /proc calls it, such as "pipe:[123]"; or "". */
void open_file_name(pid_t tid, int fd, char *out, size_t size);
/* Whether it only signals events: an eventfd, signalfd, timerfd or the like, but no epoll set. */
bool open_file_is_notifier(pid_t tid, int fd);

/* No descriptor of the process is this high. 0 if it is gone. */
size_t open_files_limit(pid_t tid);

/* Opens the list of a thread's descriptors, for closedir(); or returns NULL. */
DIR *open_files_list(pid_t tid);
/* The next one, and unless `access` is NULL, how a pipe is open; all else has OPEN_READS. */
bool open_files_next(DIR *list, struct open_file *file, unsigned *access);

#endif
