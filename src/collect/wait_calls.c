#include "collect/wait_calls.h"

#include <pthread.h>
#include <string.h>

#include "collect/syscall_names.h"

/* By name, since no architecture has them all. */
#define CALL(name, kind, subject, argument)                                                        \
    {                                                                                              \
        name, kind, subject, argument, TIMEOUT_NONE, 0                                             \
    }
#define TIMED_CALL(name, kind, subject, timeout, at)                                               \
    {                                                                                              \
        name, kind, subject, 0, timeout, at                                                        \
    }
#define TRANSFER(name, from, to)                                                                   \
    {                                                                                              \
        name, WAIT_FILE_READ, ON_TRANSFER, from, TIMEOUT_NONE, to                                  \
    }

static const struct wait_call calls[] = {
    CALL("futex", WAIT_FUTEX, ON_FUTEX, 0),
    CALL("semop", WAIT_FUTEX, ON_NOTHING, 0),
    TIMED_CALL("semtimedop", WAIT_FUTEX, ON_NOTHING, TIMEOUT_POINTER, 3),
    TIMED_CALL("futex_waitv", WAIT_FUTEX, ON_NOTHING, TIMEOUT_POINTER, 3),
    TIMED_CALL("futex_wait", WAIT_FUTEX, ON_NOTHING, TIMEOUT_POINTER, 4),

    CALL("read", WAIT_FILE_READ, ON_DESCRIPTOR, 0),
    CALL("readv", WAIT_FILE_READ, ON_DESCRIPTOR, 0),
    CALL("preadv2", WAIT_FILE_READ, ON_DESCRIPTOR, 0),
    CALL("write", WAIT_FILE_WRITE, ON_DESCRIPTOR, 0),
    CALL("writev", WAIT_FILE_WRITE, ON_DESCRIPTOR, 0),
    CALL("pwritev2", WAIT_FILE_WRITE, ON_DESCRIPTOR, 0),
    TRANSFER("sendfile", 1, 0),
    TRANSFER("splice", 0, 2),
    TRANSFER("copy_file_range", 0, 2),

    CALL("pread64", WAIT_FILE_READ, ON_FILE, 0),
    CALL("preadv", WAIT_FILE_READ, ON_FILE, 0),
    CALL("readahead", WAIT_FILE_READ, ON_FILE, 0),
    CALL("fadvise64", WAIT_FILE_READ, ON_FILE, 0),
    CALL("lseek", WAIT_FILE_READ, ON_FILE, 0),
    CALL("getdents", WAIT_FILE_READ, ON_FILE, 0),
    CALL("getdents64", WAIT_FILE_READ, ON_FILE, 0),
    CALL("fstat", WAIT_FILE_READ, ON_FILE, 0),
    CALL("fstatfs", WAIT_FILE_READ, ON_FILE, 0),
    CALL("fgetxattr", WAIT_FILE_READ, ON_FILE, 0),
    CALL("pwrite64", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("pwritev", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("fallocate", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("ftruncate", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("fchmod", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("fchown", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("fsetxattr", WAIT_FILE_WRITE, ON_FILE, 0),
    CALL("fsync", WAIT_FILE_SYNC, ON_FILE, 0),
    CALL("fdatasync", WAIT_FILE_SYNC, ON_FILE, 0),
    CALL("sync_file_range", WAIT_FILE_SYNC, ON_FILE, 0),
    CALL("syncfs", WAIT_FILE_SYNC, ON_FILE, 0),
    CALL("msync", WAIT_FILE_SYNC, ON_MAPPING, 0),
    CALL("sync", WAIT_FILE_SYNC, ON_NOTHING, 0),

    CALL("open", WAIT_FILE_READ, ON_PATH, 0),
    CALL("stat", WAIT_FILE_READ, ON_PATH, 0),
    CALL("lstat", WAIT_FILE_READ, ON_PATH, 0),
    CALL("statfs", WAIT_FILE_READ, ON_PATH, 0),
    CALL("access", WAIT_FILE_READ, ON_PATH, 0),
    CALL("readlink", WAIT_FILE_READ, ON_PATH, 0),
    CALL("getxattr", WAIT_FILE_READ, ON_PATH, 0),
    CALL("lgetxattr", WAIT_FILE_READ, ON_PATH, 0),
    CALL("chdir", WAIT_FILE_READ, ON_PATH, 0),
    CALL("openat", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("openat2", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("newfstatat", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("statx", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("faccessat", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("faccessat2", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("readlinkat", WAIT_FILE_READ, ON_PATH_AT, 0),
    CALL("creat", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("truncate", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("rename", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("link", WAIT_FILE_WRITE, ON_PATH, 1),
    CALL("symlink", WAIT_FILE_WRITE, ON_PATH, 1),
    CALL("unlink", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("mkdir", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("rmdir", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("chmod", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("chown", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("setxattr", WAIT_FILE_WRITE, ON_PATH, 0),
    CALL("renameat", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("renameat2", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("linkat", WAIT_FILE_WRITE, ON_PATH_AT, 2),
    CALL("symlinkat", WAIT_FILE_WRITE, ON_PATH_AT, 1),
    CALL("unlinkat", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("mkdirat", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("fchmodat", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("fchownat", WAIT_FILE_WRITE, ON_PATH_AT, 0),
    CALL("utimensat", WAIT_FILE_WRITE, ON_PATH_AT, 0),

    CALL("flock", WAIT_FILE_LOCK, ON_FILE_LOCK, 0),
    CALL("fcntl", WAIT_FILE_LOCK, ON_FILE_LOCK, 0),

    CALL("recvfrom", WAIT_FILE_READ, ON_SOCKET, 0),
    CALL("recvmsg", WAIT_FILE_READ, ON_SOCKET, 0),
    CALL("recvmmsg", WAIT_FILE_READ, ON_SOCKET, 0),
    CALL("sendto", WAIT_FILE_WRITE, ON_SOCKET, 0),
    CALL("sendmsg", WAIT_FILE_WRITE, ON_SOCKET, 0),
    CALL("sendmmsg", WAIT_FILE_WRITE, ON_SOCKET, 0),
    CALL("connect", WAIT_CONNECT, ON_SOCKET, 0),
    CALL("accept", WAIT_ACCEPT, ON_SOCKET, 0),
    CALL("accept4", WAIT_ACCEPT, ON_SOCKET, 0),

    TIMED_CALL("poll", WAIT_POLL, ON_POLL, TIMEOUT_MILLISECONDS, 2),
    TIMED_CALL("ppoll", WAIT_POLL, ON_POLL, TIMEOUT_POINTER, 2),
    TIMED_CALL("select", WAIT_POLL, ON_POLL, TIMEOUT_POINTER, 4),
    TIMED_CALL("pselect6", WAIT_POLL, ON_POLL, TIMEOUT_POINTER, 4),
    TIMED_CALL("epoll_wait", WAIT_POLL, ON_POLL, TIMEOUT_MILLISECONDS, 3),
    TIMED_CALL("epoll_pwait", WAIT_POLL, ON_POLL, TIMEOUT_MILLISECONDS, 3),
    TIMED_CALL("epoll_pwait2", WAIT_POLL, ON_POLL, TIMEOUT_POINTER, 3),
    /* Nothing tells whether any request is under way, or on which file. */
    TIMED_CALL("io_getevents", WAIT_POLL, ON_NOTHING, TIMEOUT_POINTER, 4),
    TIMED_CALL("io_pgetevents", WAIT_POLL, ON_NOTHING, TIMEOUT_POINTER, 4),
    TIMED_CALL("io_uring_enter", WAIT_POLL, ON_NOTHING, TIMEOUT_IO_URING, 4),

    CALL("ioctl", WAIT_DEVICE, ON_FILE, 0),
    TIMED_CALL("mq_timedreceive", WAIT_DEVICE, ON_FILE, TIMEOUT_POINTER, 4),
    TIMED_CALL("mq_timedsend", WAIT_DEVICE, ON_FILE, TIMEOUT_POINTER, 4),

    CALL("wait4", WAIT_CHILD, ON_CHILD, 0),
    CALL("waitid", WAIT_CHILD, ON_CHILD, 0),
    CALL("vfork", WAIT_CHILD, ON_CHILD, 0),
    CALL("clone", WAIT_CHILD, ON_CHILD, 0),
    CALL("clone3", WAIT_CHILD, ON_CHILD, 0),

    TIMED_CALL("nanosleep", WAIT_TIMER, ON_NOTHING, TIMEOUT_ALWAYS, 0),
    TIMED_CALL("clock_nanosleep", WAIT_TIMER, ON_NOTHING, TIMEOUT_ALWAYS, 0),
    CALL("pause", WAIT_SIGNAL, ON_NOTHING, 0),
    CALL("rt_sigsuspend", WAIT_SIGNAL, ON_NOTHING, 0),
    TIMED_CALL("rt_sigtimedwait", WAIT_SIGNAL, ON_NOTHING, TIMEOUT_POINTER, 2),

    CALL("restart_syscall", WAIT_NONE, ON_RESTART, 0),
};

static const struct wait_call *by_number[1024];
static pthread_once_t indexed = PTHREAD_ONCE_INIT;

long wait_call_number(const char *name)
{
    for (size_t number = 0; number < syscall_name_count; number++)
        if (syscall_names[number] && strcmp(syscall_names[number], name) == 0)
            return (long)number;
    return SYSCALL_NONE;
}

static void index_calls(void)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        size_t number = (size_t)wait_call_number(calls[i].name);
        if (number < COUNT_OF(by_number))
            by_number[number] = &calls[i];
    }
}

const struct wait_call *wait_call_find(long number)
{
    pthread_once(&indexed, index_calls);
    return (size_t)number < COUNT_OF(by_number) ? by_number[number] : NULL;
}
