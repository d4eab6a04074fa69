#include "collect/peer_waits.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct peer_finder {
    struct buffer text;
};

struct peer_finder *peer_finder_new(void)
{
    return must_calloc(1, sizeof(struct peer_finder));
}

void peer_finder_free(struct peer_finder *finder)
{
    if (finder)
        buffer_free(&finder->text);
    free(finder);
}

enum peer_result peer_wait_on_descriptor(struct peer_finder *finder, struct profile *profile,
                                         pid_t pid, pid_t tid, int fd, enum peer_call call,
                                         struct wait *wait)
{
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", pid, tid, fd);
    if (stat(path, &file) != 0 || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        return PEER_NONE;
    buffer_truncate(&finder->text, 0);
    buffer_printf(&finder->text, "%s:[%ju]", S_ISFIFO(file.st_mode) ? "pipe" : "socket",
                  (uintmax_t)file.st_ino);
    struct frame frame = {.name = profile_intern(profile, finder->text.data), .flags = FRAME_DATA};
    *wait = (struct wait){
        .object = profile_frame(profile, &frame),
        .kind = S_ISFIFO(file.st_mode) ? WAIT_PIPE
                : call == PEER_CONNECT ? WAIT_CONNECT
                : call == PEER_ACCEPT  ? WAIT_ACCEPT
                                       : WAIT_SOCKET,
        .flags = call == PEER_WRITE ? WAIT_FULL : 0,
    };
    return PEER_DONE;
}

enum peer_result peer_wait_in_poll(struct peer_finder *finder, struct profile *profile, pid_t pid,
                                   pid_t tid, const struct thread_syscall *call, struct wait *wait)
{
    (void)finder, (void)profile, (void)pid, (void)tid;
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
        *wait = (struct wait){.kind = WAIT_POLL};
        return PEER_DONE;
    default:
        return PEER_NONE;
    }
}

enum peer_result peer_wait_add_client(struct peer_finder *finder, pid_t pid, struct wait *wait)
{
    (void)finder, (void)pid, (void)wait;
    return PEER_DONE;
}
