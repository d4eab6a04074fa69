#include "collect/descriptor_waits.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/file_paths.h"

static int descriptor_at(const struct sleeper *sleeper, unsigned argument)
{
    return (int)sleeper->call->arguments[argument];
}

static enum peer_result ask_for_peer(const struct sleeper *sleeper, int fd, enum wait_kind kind,
                                     struct wait *wait)
{
    enum peer_call call = kind == WAIT_CONNECT      ? PEER_CONNECT
                          : kind == WAIT_ACCEPT     ? PEER_ACCEPT
                          : kind == WAIT_FILE_WRITE ? PEER_WRITE
                                                    : PEER_READ;
    return peer_wait_on_descriptor(sleeper->collector->peers, sleeper->collector->profile,
                                   sleeper->target->pid, sleeper->tid, fd, call, wait);
}

static bool is_kernel_file(const char *path)
{
    return (text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/")) ||
           text_starts_with(path, "/proc/") || text_starts_with(path, "/sys/");
}

/* Only a stat would give a path's type, so this goes by how the thread sleeps. A disk keeps it in
 * state D, but a FIFO, a terminal and FUSE in state S. */
static enum wait_kind kind_of_path(const struct sleeper *sleeper, const char *path,
                                   enum wait_kind if_file)
{
    if (sleeper->state == STATE_DISK)
        return if_file;
    struct wait_channel channel = sleeper_channel(sleeper);
    if (strstr(channel.name, "pipe_") && !strstr(channel.name, "tracing"))
        return WAIT_PIPE;
    return !*channel.name || is_kernel_file(path) ? WAIT_DEVICE : if_file;
}

static enum wait_kind kind_of_link(const struct sleeper *sleeper, const char *link,
                                   enum wait_kind if_file)
{
    return !*link                                       ? WAIT_NONE
           : *link == '/'                               ? kind_of_path(sleeper, link, if_file)
           : text_starts_with(link, "pipe:")            ? WAIT_PIPE
           : text_starts_with(link, "socket:")          ? WAIT_SOCKET
           : strcmp(link, "anon_inode:[timerfd]") == 0  ? WAIT_TIMER
           : strcmp(link, "anon_inode:[signalfd]") == 0 ? WAIT_SIGNAL
                                                        : WAIT_DEVICE;
}

static enum peer_result describe(const struct sleeper *sleeper, int fd,
                                 const struct file_path *link, enum wait_kind if_file,
                                 struct wait *wait)
{
    enum wait_kind kind = kind_of_link(sleeper, link->text, if_file);
    if (kind == WAIT_PIPE || kind == WAIT_SOCKET) {
        enum peer_result result = ask_for_peer(sleeper, fd, if_file, wait);
        if (result != PEER_NONE)
            return result;
        wait->flags |= if_file == WAIT_FILE_WRITE ? WAIT_FULL : 0;
    }
    wait->kind = (uint16_t)kind;
    if (kind == WAIT_TIMER)
        wait->flags |= WAIT_TIMED;
    else if (kind != WAIT_SIGNAL)
        wait->object = file_path_object(sleeper->collector, link);
    return PEER_NONE;
}

enum peer_result wait_on_descriptor(const struct sleeper *sleeper, const struct wait_call *call,
                                    struct wait *wait)
{
    struct file_path link;
    int fd = descriptor_at(sleeper, call->argument);
    file_path_of_descriptor(sleeper, fd, &link);
    return describe(sleeper, fd, &link, call->kind, wait);
}

/* The one of the two that the thread waits for; NULL if that is not known. A path may be a FIFO's.
 */
static const struct file_path *awaited_side(const struct sleeper *sleeper,
                                            const struct file_path *source,
                                            const struct file_path *sink)
{
    struct wait_channel channel = sleeper_channel(sleeper);
    if (strstr(channel.name, "pipe_wait"))
        return strstr(channel.name, "readable")   ? source
               : strstr(channel.name, "writable") ? sink
                                                  : NULL;
    if (sleeper->state != STATE_DISK && !*channel.name)
        return NULL;
    bool on_file = sleeper->state == STATE_DISK || strstr(channel.name, "request_wait_answer");
    const char *start = on_file ? "/" : "socket:";
    bool on_source = text_starts_with(source->text, start);
    return on_source == text_starts_with(sink->text, start) ? NULL : on_source ? source : sink;
}

enum peer_result wait_on_transfer(const struct sleeper *sleeper, const struct wait_call *call,
                                  struct wait *wait)
{
    int from = descriptor_at(sleeper, call->argument), to = descriptor_at(sleeper, call->other);
    struct file_path source, sink;
    file_path_of_descriptor(sleeper, from, &source);
    file_path_of_descriptor(sleeper, to, &sink);
    const struct file_path *side = awaited_side(sleeper, &source, &sink);
    if (!side)
        return PEER_NONE;
    return side == &source ? describe(sleeper, from, &source, WAIT_FILE_READ, wait)
                           : describe(sleeper, to, &sink, WAIT_FILE_WRITE, wait);
}

enum peer_result wait_on_socket(const struct sleeper *sleeper, const struct wait_call *call,
                                struct wait *wait)
{
    return ask_for_peer(sleeper, descriptor_at(sleeper, call->argument), call->kind, wait);
}

enum peer_result wait_on_poll(const struct sleeper *sleeper, struct wait *wait)
{
    enum peer_result result =
        peer_wait_in_poll(sleeper->collector->peers, sleeper->collector->profile,
                          sleeper->target->pid, sleeper->tid, sleeper->call, wait);
    if (result == PEER_NONE)
        wait->kind = wait->flags & WAIT_TIMED ? WAIT_TIMER : WAIT_SIGNAL;
    return result;
}

void wait_on_file(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait)
{
    struct file_path link;
    file_path_of_descriptor(sleeper, descriptor_at(sleeper, call->argument), &link);
    if (call->kind == WAIT_FILE_READ && sleeper->state != STATE_DISK && is_kernel_file(link.text))
        wait->kind = WAIT_DEVICE;
    wait->object = file_path_object(sleeper->collector, &link);
}

/* Opening a FIFO to read it waits for a writer, as reading an empty one does. */
static bool awaits_fifo_writer(const struct sleeper *sleeper, const struct wait_call *call,
                               uint64_t flags)
{
    if (sleeper->state == STATE_DISK || (flags & O_ACCMODE) != O_RDONLY ||
        (strcmp(call->name, "open") != 0 && strcmp(call->name, "openat") != 0))
        return false;
    struct wait_channel channel = sleeper_channel(sleeper);
    return strstr(channel.name, "wait_for_partner") || strstr(channel.name, "fifo_open");
}

void wait_on_path(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait)
{
    const uint64_t *arguments = sleeper->call->arguments + call->argument;
    int folder = call->subject == ON_PATH_AT ? (int)*arguments++ : AT_FDCWD;
    struct file_path path;
    file_path_of_argument(sleeper, folder, arguments[0], &path);
    wait->object = file_path_object(sleeper->collector, &path);
    if (awaits_fifo_writer(sleeper, call, arguments[1]))
        wait->kind = WAIT_PIPE;
}

void wait_on_mapping(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait)
{
    struct lock_finder *locks = &sleeper->target->locks;
    uint64_t address = sleeper->call->arguments[call->argument];
    struct file_path path;
    file_path_of_mapping(sleeper, lock_finder_maps(locks, INT64_MAX), address, &path);
    if (!path.text[0])
        file_path_of_mapping(sleeper, lock_finder_maps(locks, 100 * MILLISECOND), address, &path);
    wait->object = file_path_object(sleeper->collector, &path);
}
