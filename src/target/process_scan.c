#include "target/process_scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    /* Trying a pid costs about as much as listing so many processes. */
    LISTED_PER_TRY = 4,
    ALWAYS_TRIED = 32,
};

/* 0 if the kernel does not say. */
static pid_t read_last_pid(struct process_scan *scan)
{
    if (!scan->has_begun)
        scan->last_pid_fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    scan->has_begun = true;
    char text[32] = "";
    return pread(scan->last_pid_fd, text, sizeof text - 1, 0) > 0 ? (pid_t)strtol(text, NULL, 10)
                                                                  : 0;
}

/* A process that gets a used pid gets a new inode. */
static void list_new(struct process_scan *scan, struct tid_list *ids)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    struct int_map listed = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        *int_map_slot(&listed, (uint64_t)pid) = entry->d_ino;
        const uint64_t *known = int_map_find(&scan->listed, (uint64_t)pid);
        if (!known || *known != entry->d_ino)
            ARRAY_PUSH(ids->ids, ids->count, ids->capacity, pid);
    }
    closedir(folder);
    int_map_free(&scan->listed);
    scan->listed = listed;
    scan->next_listing = clock_now() + (scan->lists_seldom ? 10 * SECOND : SECOND);
}

/* A pid is taken a moment before /proc shows it, so each is tried twice. A listing now and then
 * finds what took longer, or was given a pid out of order. */
void process_scan_new(struct process_scan *scan, struct tid_list *ids)
{
    pid_t from = scan->earlier_pid, last = read_last_pid(scan);
    bool in_order = from && from <= scan->last_pid && scan->last_pid <= last;
    if (in_order && clock_now() < scan->next_listing &&
        (size_t)(last - from) <= ALWAYS_TRIED + scan->listed.count / LISTED_PER_TRY) {
        for (pid_t pid = from + 1; pid <= last; pid++)
            if (pid > scan->last_pid || !int_map_find(&scan->settled, (uint64_t)pid))
                ARRAY_PUSH(ids->ids, ids->count, ids->capacity, pid);
    } else {
        list_new(scan, ids);
    }
    scan->earlier_pid = scan->last_pid;
    scan->last_pid = last;
    int_map_free(&scan->settled);
}

void process_scan_settle(struct process_scan *scan, pid_t pid)
{
    int_map_slot(&scan->settled, (uint64_t)pid);
}

void process_scan_revisit(struct process_scan *scan, struct tid_list *ids)
{
    int64_t now = clock_now();
    size_t count = scan->listed.count;
    size_t due =
        (size_t)((double)count * clock_seconds(clock_earlier(now - scan->revisited_at, SECOND)));
    if (due)
        scan->revisited_at = now;
    for (; due > 0; due--) {
        pid_t pid = (pid_t)scan->listed.entries[scan->revisit_position++ % count].key;
        ARRAY_PUSH(ids->ids, ids->count, ids->capacity, pid);
    }
}

void process_scan_free(struct process_scan *scan)
{
    if (scan->has_begun && scan->last_pid_fd >= 0)
        close(scan->last_pid_fd);
    int_map_free(&scan->settled);
    int_map_free(&scan->listed);
}
