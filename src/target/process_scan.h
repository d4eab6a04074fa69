/* Finds the machine's new processes. Pids are handed out in order, so it mostly needs to look only
 * at the numbers that have been used since the last time. */
#ifndef WALLPROF_TARGET_PROCESS_SCAN_H
#define WALLPROF_TARGET_PROCESS_SCAN_H

#include "base/hash.h"
#include "target/process.h"

/* Starts as {0}. */
struct process_scan {
    bool has_begun;
    int last_pid_fd;
    pid_t last_pid, earlier_pid; /* the newest at the last call, and at the one before */
    struct int_map settled;      /* since the last call */
    struct int_map listed;       /* the last listing of /proc: the inode of each pid */
    int64_t next_listing;
    bool lists_seldom; /* the caller may set it, if a process that is found late does no harm */
    size_t revisit_position;
    int64_t revisited_at;
};

/* Appends the ids of all processes that have started since the last call; at first, of all. It
 * appends others too: of threads, of what has ended, and those of the last call once more. */
void process_scan_new(struct process_scan *scan, struct tid_list *ids);

/* An id of the last call need not come once more. */
void process_scan_settle(struct process_scan *scan, pid_t pid);

/* Appends a part of the older ones, so that each comes again once a second. */
void process_scan_revisit(struct process_scan *scan, struct tid_list *ids);

void process_scan_free(struct process_scan *scan);

#endif
