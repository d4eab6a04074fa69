#include "profile/wait.h"

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_NONE] = "unknown",
        [WAIT_FUTEX] = "futex",
        [WAIT_MUTEX] = "mutex",
        [WAIT_RWLOCK] = "rwlock",
        [WAIT_JOIN] = "join",
        [WAIT_FILE_READ] = "file_read",
        [WAIT_FILE_WRITE] = "file_write",
        [WAIT_FILE_SYNC] = "file_sync",
        [WAIT_PAGE_FAULT] = "page_fault",
        [WAIT_FILE_LOCK] = "file_lock",
        [WAIT_PIPE] = "pipe",
        [WAIT_SOCKET] = "socket",
        [WAIT_CONNECT] = "connect",
        [WAIT_ACCEPT] = "accept",
        [WAIT_POLL] = "poll",
        [WAIT_DEVICE] = "device",
        [WAIT_CHILD] = "child",
        [WAIT_TIMER] = "timer",
        [WAIT_SIGNAL] = "signal",
    };
    return names[kind];
}
