#include "target/poll_set.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

enum {
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT
};

enum poll_call poll_call_of(const struct thread_syscall *call)
{
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_epoll_pwait:
        return POLL_CALL_EPOLL;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (uint32_t)call->arguments[1] ? POLL_CALL_POLL : POLL_CALL_NONE;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (uint32_t)call->arguments[0] &&
                       (call->arguments[1] || call->arguments[2] || call->arguments[3])
                   ? POLL_CALL_SELECT
                   : POLL_CALL_NONE;
    default:
        return POLL_CALL_NONE;
    }
}

static void add(struct poll_set *set, pid_t tid, int fd, bool reads, bool writes)
{
    struct poll_member member = {.reads = reads, .writes = writes};
    if (fd >= 0 && (reads || writes) && open_file_read(tid, fd, &member.file))
        ARRAY_PUSH(set->members, set->count, set->capacity, member);
}

static bool read_poll(struct poll_set *set, pid_t tid, const struct thread_syscall *call)
{
    size_t count = (uint32_t)call->arguments[1], size = count * sizeof(struct pollfd);
    if (count > POLL_SET_MOST_POLLED)
        return false;
    struct pollfd *polled = must_malloc(size);
    bool copied = process_read_memory(tid, call->arguments[0], polled, size) == size;
    for (size_t i = 0; copied && i < count; i++)
        add(set, tid, polled[i].fd, polled[i].events & (POLLIN | POLLRDNORM),
            polled[i].events & (POLLOUT | POLLWRNORM));
    free(polled);
    return copied;
}

static bool read_select(struct poll_set *set, pid_t tid, const struct thread_syscall *call)
{
    size_t count = (uint32_t)call->arguments[0];
    if (count > POLL_SET_MOST_POLLED)
        return false;
    unsigned long bits[2][POLL_SET_MOST_POLLED / WORD_BITS] = {{0}};
    size_t size = (count + WORD_BITS - 1) / WORD_BITS * sizeof(unsigned long);
    for (int i = 0; i < 2; i++)
        if (call->arguments[1 + i] &&
            process_read_memory(tid, call->arguments[1 + i], bits[i], size) != size)
            return false;
    for (size_t fd = 0; fd < count; fd++)
        add(set, tid, (int)fd, bits[0][fd / WORD_BITS] >> fd % WORD_BITS & 1,
            bits[1][fd / WORD_BITS] >> fd % WORD_BITS & 1);
    return true;
}

/* The number after a label in the line, which then goes on after it; or 0. */
static uint64_t take_number(char **line, const char *label, int base)
{
    char *found = strstr(*line, label);
    return found ? strtoull(found + strlen(label), line, base) : 0;
}

/* All sockets have one device, so after the first they need no look at their descriptors. */
static void add_epoll_line(struct poll_set *set, pid_t tid, char *line, uint64_t *socket_device)
{
    int fd = (int)take_number(&line, "tfd:", 10);
    uint64_t events = take_number(&line, "events:", 16);
    uint64_t inode = take_number(&line, "ino:", 16);
    uint64_t device = take_number(&line, "sdev:", 16);
    struct poll_member member = {
        .file = {.key = inode, .fd = fd, .type = OPEN_SOCKET},
        .reads = events & (EPOLLIN | EPOLLRDNORM),
        .writes = events & (EPOLLOUT | EPOLLWRNORM),
        .edge_triggered = events & EPOLLET,
    };
    if (!member.reads && !member.writes)
        return;
    if (!device || device != *socket_device) {
        open_file_read(tid, fd, &member.file);
        /* A file stays in the set under its old number if a copy of it is still open. */
        if (member.file.type == OPEN_SOCKET && member.file.key != inode)
            member.file = (struct open_file){.fd = fd};
        if (member.file.type == OPEN_SOCKET)
            *socket_device = device;
    }
    ARRAY_PUSH(set->members, set->count, set->capacity, member);
}

static bool read_epoll(struct poll_set *set, pid_t tid, const struct thread_syscall *call)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", (int)call->arguments[0]);
    struct buffer text = {0};
    bool found = task_read_file(tid, name, &text) && text.length;
    uint64_t socket_device = 0;
    for (char *rest = text.data, *line; found && (line = strsep(&rest, "\n"));)
        if (strncmp(line, "tfd:", 4) == 0)
            add_epoll_line(set, tid, line, &socket_device);
    buffer_free(&text);
    return found;
}

bool poll_set_read(struct poll_set *set, pid_t tid, const struct thread_syscall *call)
{
    set->count = 0;
    switch (poll_call_of(call)) {
    case POLL_CALL_EPOLL:
        return read_epoll(set, tid, call);
    case POLL_CALL_POLL:
        return read_poll(set, tid, call);
    case POLL_CALL_SELECT:
        return read_select(set, tid, call);
    default:
        return false;
    }
}
