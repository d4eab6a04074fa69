#include "collect/file_lock_holders.h"

#include <dirent.h>
#include <errno.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/process.h"

/* Reading /proc/locks holds up all locking on the machine for a moment. */
#define LIST_INTERVAL SECOND
#define RETRY_INTERVAL SECOND
/* In CPU time: of one search, and of those that may follow each other at once. */
#define LONGEST_SEARCH (20 * MILLISECOND)
#define SEARCH_BURST (50 * MILLISECOND)

enum {
    TIME_PER_SEARCH_TIME = 1000,
    MAX_DESCRIPTORS = 1024,
    MAX_REQUESTS = 1024,
};

struct lock_descriptor {
    pid_t pid;
    int fd;
    uint64_t inode;
    int64_t read_at;
    struct buffer info;        /* its fdinfo */
    char name[TASK_NAME_SIZE]; /* of its process, if it holds a lock */
};

uint64_t file_lock_device(struct file_lock_holders *holders, pid_t tid, uint64_t mount)
{
    if (clock_now() - holders->devices_at > SECOND) {
        int_map_free(&holders->devices);
        holders->devices_at = clock_now();
    }
    uint64_t *known = int_map_slot(&holders->devices, mount);
    if (!*known)
        *known = mount_device(tid, mount) + 1;
    return *known - 1;
}

static bool read_name(pid_t pid, char name[TASK_NAME_SIZE])
{
    struct thread_stat stat;
    if (!thread_read_stat(pid, pid, &stat))
        return false;
    memcpy(name, stat.name, TASK_NAME_SIZE);
    return true;
}

/* False if it has been closed. */
static bool read_descriptor(struct lock_descriptor *descriptor)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor->fd);
    descriptor->read_at = clock_now();
    return task_read_file(descriptor->pid, name, &descriptor->info) &&
           (!strstr(buffer_text(&descriptor->info), "\nlock:") ||
            read_name(descriptor->pid, descriptor->name));
}

static bool is_requester(const struct lock_descriptor *descriptor,
                         const struct lock_request *request)
{
    return descriptor->pid == request->lock.pid && descriptor->fd == request->fd;
}

/* A copy of the requester's descriptor, by dup or fork, lists the requester's own OFD locks. */
static bool is_copy(const struct lock_descriptor *descriptor, const struct lock_request *request)
{
    return syscall(SYS_kcmp, request->lock.pid, descriptor->pid, KCMP_FILE, request->fd,
                   descriptor->fd) == 0;
}

static bool blocks(const struct lock_descriptor *descriptor, const struct lock_request *request)
{
    const char *text = buffer_text(&descriptor->info);
    struct file_lock held;
    while (!is_requester(descriptor, request) &&
           file_lock_next_conflict(&text, &request->lock, &held))
        if (held.class != LOCK_OF_DESCRIPTOR || request->lock.class != LOCK_OF_DESCRIPTOR ||
            !is_copy(descriptor, request))
            return true;
    return false;
}

static struct lock_descriptor take_out(struct file_lock_holders *holders, size_t index)
{
    struct lock_descriptor *at = &holders->descriptors[index], taken = *at;
    memmove(at, at + 1, (--holders->count - index) * sizeof *at);
    return taken;
}

static void forget(struct file_lock_holders *holders, size_t index)
{
    struct lock_descriptor old = take_out(holders, index);
    buffer_free(&old.info);
}

/* Puts it last, in place of any earlier entry for it. */
static void remember(struct file_lock_holders *holders, struct lock_descriptor descriptor)
{
    for (size_t i = holders->count; i-- > 0;)
        if (holders->descriptors[i].pid == descriptor.pid &&
            holders->descriptors[i].fd == descriptor.fd)
            forget(holders, i);
    if (holders->count == MAX_DESCRIPTORS)
        forget(holders, holders->count / 2);
    ARRAY_PUSH(holders->descriptors, holders->count, holders->capacity, descriptor);
}

static struct lock_holder move_to_front(struct file_lock_holders *holders, size_t index)
{
    struct lock_descriptor *all = holders->descriptors, found = all[index];
    memmove(all + 1, all, index * sizeof *all);
    all[0] = found;
    struct lock_holder holder = {.pid = found.pid};
    memcpy(holder.name, found.name, sizeof holder.name);
    return holder;
}

static struct lock_holder find_among_known(struct file_lock_holders *holders,
                                           const struct lock_request *request, int64_t oldest)
{
    for (size_t i = 0; i < holders->count;) {
        struct lock_descriptor *known = &holders->descriptors[i];
        bool may_hold = known->inode == request->lock.inode && !is_requester(known, request);
        if (may_hold && known->read_at < oldest && !read_descriptor(known))
            forget(holders, i);
        else if (may_hold && blocks(known, request))
            return move_to_front(holders, i);
        else
            i++;
    }
    return (struct lock_holder){0};
}

/* The fdinfo of other descriptors can be huge, as for epoll. */
static bool is_file(DIR *folder, const char *fd)
{
    char first = 0;
    return readlinkat(dirfd(folder), fd, &first, 1) == 1 && first == '/';
}

/* Remembers a descriptor of the process that blocks the request, if it has one. */
static bool search_process(struct file_lock_holders *holders, const struct lock_request *request,
                           pid_t pid)
{
    DIR *folder = opendir(task_path(pid, "fd").text);
    if (!folder)
        return false;
    struct lock_descriptor descriptor = {.pid = pid, .inode = request->lock.inode};
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        descriptor.fd = (int)strtol(entry->d_name, NULL, 10);
        found = is_file(folder, entry->d_name) && read_descriptor(&descriptor) &&
                blocks(&descriptor, request);
    }
    closedir(folder);
    if (found)
        remember(holders, descriptor);
    else
        buffer_free(&descriptor.info);
    return found;
}

static bool search_listed(struct file_lock_holders *holders, const struct lock_request *request)
{
    if (!holders->listed_at || clock_now() - holders->listed_at > LIST_INTERVAL) {
        buffer_read_file(&holders->listed, "/proc/locks");
        holders->listed_at = clock_now();
    }
    struct file_lock held;
    for (const char *text = buffer_text(&holders->listed);
         file_lock_next_conflict(&text, &request->lock, &held);)
        if (held.pid > 0 && search_process(holders, request, held.pid))
            return true;
    return false;
}

static uint64_t key_of(const struct file_lock *lock)
{
    return hash_mix(hash_mix(hash_mix(lock->class, lock->device), lock->inode),
                    (uint64_t)lock->first);
}

static int compare_distances(const void *a, const void *b, void *from)
{
    return abs(*(const pid_t *)a - *(pid_t *)from) - abs(*(const pid_t *)b - *(pid_t *)from);
}

/* The nearest pids come first, as those of relatives mostly are. A search that runs out of time
 * goes on from there the next time. */
static bool search_all(struct file_lock_holders *holders, const struct lock_request *request,
                       int64_t deadline)
{
    struct tid_list all = {0};
    pid_t from = request->lock.pid;
    uint64_t *reached = int_map_slot(&holders->reached, key_of(&request->lock)), least = *reached;
    bool found = false;
    *reached = 0;
    if (process_list_all(&all) && all.count)
        qsort_r(all.ids, all.count, sizeof *all.ids, compare_distances, &from);
    for (size_t i = 0; i < all.count && !found && !*reached; i++) {
        uint64_t distance = (uint64_t)abs(all.ids[i] - from);
        found = distance >= least && search_process(holders, request, all.ids[i]);
        if (!found && distance >= least && clock_cpu_time() > deadline)
            *reached = distance + 1;
    }
    free(all.ids);
    return found;
}

/* For another user's process, whose descriptors we may not read. A POSIX lock's pid is always its
 * holder's, and the list counts if it was read within this wait. */
static struct lock_holder find_by_pid(const struct file_lock_holders *holders,
                                      const struct lock_request *request)
{
    struct lock_holder holder = {0};
    struct file_lock held;
    const char *text = buffer_text(&holders->listed);
    if (holders->listed_at < request->since || clock_now() - holders->listed_at > 2 * LIST_INTERVAL)
        return holder;
    while (!holder.pid && file_lock_next_conflict(&text, &request->lock, &held))
        if (held.class == LOCK_OF_PROCESS && held.pid > 0 &&
            access(task_path(held.pid, "fd").text, R_OK) != 0 && errno == EACCES &&
            read_name(held.pid, holder.name))
            holder.pid = held.pid;
    return holder;
}

static bool search(struct file_lock_holders *holders, const struct lock_request *request)
{
    int64_t now = clock_now(), credit = SEARCH_BURST * TIME_PER_SEARCH_TIME;
    const uint64_t *failed = int_map_find(&holders->failed, key_of(&request->lock));
    if (holders->paid_until > now + credit || (failed && now - (int64_t)*failed < RETRY_INTERVAL))
        return false;
    int64_t began = clock_cpu_time();
    bool found =
        search_listed(holders, request) || (!find_by_pid(holders, request).pid &&
                                            search_all(holders, request, began + LONGEST_SEARCH));
    holders->paid_until = (holders->paid_until > now ? holders->paid_until : now) +
                          (clock_cpu_time() - began) * TIME_PER_SEARCH_TIME;
    if (holders->failed.count + holders->reached.count > MAX_REQUESTS) {
        int_map_free(&holders->failed);
        int_map_free(&holders->reached);
    }
    if (!found)
        *int_map_slot(&holders->failed, key_of(&request->lock)) = (uint64_t)clock_now();
    return found;
}

struct lock_holder file_lock_find_holder(struct file_lock_holders *holders,
                                         const struct lock_request *request, int64_t max_age)
{
    if (!request->lock.inode)
        return (struct lock_holder){0};
    struct lock_holder holder = find_among_known(holders, request, clock_now() - max_age);
    if (!holder.pid && search(holders, request))
        holder = move_to_front(holders, holders->count - 1);
    return holder.pid ? holder : find_by_pid(holders, request);
}

void file_lock_note_request(struct file_lock_holders *holders, const struct lock_request *request)
{
    remember(holders, (struct lock_descriptor){request->lock.pid, request->fd,
                                               .inode = request->lock.inode});
}

void file_lock_holders_free(struct file_lock_holders *holders)
{
    for (size_t i = 0; i < holders->count; i++)
        buffer_free(&holders->descriptors[i].info);
    free(holders->descriptors);
    buffer_free(&holders->listed);
    int_map_free(&holders->failed);
    int_map_free(&holders->reached);
    int_map_free(&holders->devices);
}
