/* The files of /proc/PID/task/TID, kept open as far as the limit on descriptors allows. */
#ifndef WALLPROF_ENGINE_NATIVE_TASK_FILES_H
#define WALLPROF_ENGINE_NATIVE_TASK_FILES_H

#include "engine/native/switch_watch.h"
#include "target/thread.h"

enum task_file {
    TASK_SCHEDSTAT,
    TASK_STATUS,
    TASK_STAT,
    TASK_SYSCALL,
    TASK_STACK,
    TASK_WCHAN,
    TASK_IO,
    TASK_FILE_COUNT,
};

struct task_dir {
    int fd;
    size_t count;              /* of threads, at the last task_dir_count() */
    size_t max_kept;           /* descriptors, of all targets together */
    enum task_file stamp_file; /* the file that tells whether a thread has run */
};

struct sched_stamp {
    uint64_t hash; /* stays the same for a sleeping thread until it next runs */
    struct thread_schedstat counts;
};

struct task_files {
    pid_t tid;
    int fds[TASK_FILE_COUNT];
    struct switch_watch watch;
    struct sched_stamp stamp; /* the last that was read; it holds while `watch` is quiet */
};

/* Also raises the limit on descriptors. Sets errno if it fails. The caller closes `fd`. */
bool task_dir_open(struct task_dir *dir, pid_t pid);
/* How many threads there are, for the price of one system call. */
size_t task_dir_count(struct task_dir *dir);

void task_files_init(struct task_files *files, pid_t tid);
void task_files_close(struct task_files *files);

/* Reads a file afresh, as a string. False, with errno set, on failure. */
bool task_read(struct task_dir *dir, struct task_files *files, enum task_file file, char *out,
               size_t size);

/* False once the thread is gone. */
bool task_read_stamp(struct task_dir *dir, struct task_files *files, struct sched_stamp *stamp);

/* Opens `watch`, so that a stamp is read only after the thread has run. False if the thread is not
 * asleep, or the kernel refuses. The caller closes it. */
bool task_watch_sleeper(struct task_dir *dir, struct task_files *files);

/* How many write calls the thread has finished. False if the kernel does not count them. */
bool task_count_writes(struct task_dir *dir, struct task_files *files, uint64_t *count);

#endif
