#include "collect/file_lock_waits.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/clock.h"
#include "collect/file_paths.h"

/* False if the range is not known: one from the file's end would take a stat. */
static bool read_range(const struct sleeper *sleeper, int64_t position, struct file_lock *lock)
{
    struct flock range;
    int64_t start = 0, end = 0;
    if (!sleeper_read(sleeper, sleeper->call->arguments[2], &range, sizeof range) ||
        range.l_whence == SEEK_END ||
        __builtin_add_overflow(range.l_start, range.l_whence == SEEK_CUR ? position : 0, &start) ||
        __builtin_add_overflow(start, range.l_len, &end) || start < 0 || end < 0)
        return false;
    lock->exclusive = range.l_type == F_WRLCK;
    lock->first = start < end ? start : end;
    lock->last = range.l_len ? (start < end ? end : start) - 1 : INT64_MAX;
    return range.l_type != F_UNLCK;
}

static void read_request(const struct sleeper *sleeper, struct lock_request *request)
{
    struct file_lock_holders *holders = &sleeper->collector->file_locks;
    struct fdinfo file;
    if (!fdinfo_read(sleeper->tid, request->fd, &file) ||
        (request->lock.class != LOCK_OF_FLOCK &&
         !read_range(sleeper, file.position, &request->lock)))
        return;
    request->lock.device = file_lock_device(holders, sleeper->tid, file.mount);
    request->lock.inode = request->lock.device ? file.inode : 0;
    file_lock_note_request(holders, request);
}

void wait_on_file_lock(const struct sleeper *sleeper, const struct wait_call *call,
                       struct lock_request *request, struct wait *wait)
{
    int command = (int)sleeper->call->arguments[1];
    bool is_flock = strcmp(call->name, "flock") == 0;
    if (is_flock ? command & (LOCK_NB | LOCK_UN) : command != F_SETLKW && command != F_OFD_SETLKW)
        return;
    request->fd = (int)sleeper->call->arguments[0];
    request->lock = (struct file_lock){.class = is_flock              ? LOCK_OF_FLOCK
                                                : command == F_SETLKW ? LOCK_OF_PROCESS
                                                                      : LOCK_OF_DESCRIPTOR,
                                       .exclusive = is_flock && command == LOCK_EX,
                                       .pid = sleeper->target->pid,
                                       .last = INT64_MAX};
    struct file_path path;
    file_path_of_descriptor(sleeper, request->fd, &path);
    wait->kind = WAIT_FILE_LOCK;
    wait->object = file_path_object(sleeper->collector, &path);
    read_request(sleeper, request);
    wait_update_file_lock(sleeper->collector, request, MILLISECOND, wait);
}

void wait_update_file_lock(struct collector *collector, const struct lock_request *request,
                           int64_t max_age, struct wait *wait)
{
    struct lock_holder holder = file_lock_find_holder(&collector->file_locks, request, max_age);
    wait->peer = holder.pid;
    wait->peer_name = holder.pid ? profile_intern(collector->profile, holder.name) : 0;
}
