#include "collect/syscalls.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum behaviour {
    WAITS = 1 << 0,
    RESUMES = 1 << 1,    /* the kernel takes it up again after a stop, with its deadline */
    REPEATABLE = 1 << 2, /* a stop can make it fail with EINTR, with nothing done */
};

static unsigned behaviour_of(long number)
{
    switch (number) {
#ifdef SYS_poll /* newer architectures lack the oldest calls */
    case SYS_pause:
    case SYS_poll:
    case SYS_select:
#endif
    case SYS_clock_nanosleep:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return WAITS | RESUMES;
    case SYS_flock:
    case SYS_msgrcv:
        return RESUMES;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_epoll_pwait:
    case SYS_io_getevents:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
        return WAITS | REPEATABLE;
#ifdef SYS_io_uring_enter
    case SYS_io_uring_enter:
#endif
    case SYS_accept:
    case SYS_accept4:
    case SYS_preadv2:
    case SYS_pwritev2:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmmsg:
    case SYS_recvmsg:
    case SYS_sendfile:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_splice:
    case SYS_write:
    case SYS_writev:
        return REPEATABLE;
    default:
        return 0;
    }
}

bool syscall_may_restart(long number)
{
    return behaviour_of(number) & REPEATABLE;
}

/* A socket's timeout is not among the arguments, so any call on one may have it. */
bool syscall_may_time_out(const struct thread_syscall *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
        return (int)arguments[2] >= 0;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)arguments[3] >= 0;
    case SYS_futex: /* the other operations take a deadline */
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && arguments[3];
    case SYS_rt_sigtimedwait:
        return arguments[2];
    case SYS_semtimedop:
        return arguments[3];
    case SYS_io_getevents:
        return arguments[4];
    case SYS_semop:
        return false;
    default:
        return true;
    }
}

bool syscall_uses_restart_block(const struct thread_syscall *call)
{
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
        return true;
    case SYS_futex:
        return syscall_is_wait(call) && call->arguments[3];
    default:
        return false;
    }
}

bool syscall_survives_stop(const struct thread_syscall *call)
{
    return call->number == SYSCALL_NONE || (behaviour_of(call->number) & RESUMES) ||
           (CAN_RESTART_CALLS && syscall_may_restart(call->number) && !syscall_may_time_out(call) &&
            syscall_transfer(call).kind == TRANSFER_NONE);
}

static struct transfer transfer_of(enum transfer_kind kind, const struct thread_syscall *call,
                                   uint64_t length)
{
    /* The kernel looks for signals between pages, and a pipe takes one page whole. */
    if (length <= PIPE_BUF)
        return (struct transfer){0};
    return (struct transfer){.kind = kind, .fd = (int)call->arguments[0], .wanted = length};
}

static struct transfer send_with_flags(const struct thread_syscall *call, uint64_t flags,
                                       uint64_t length)
{
    return transfer_of(flags & MSG_DONTWAIT ? TRANSFER_NONE : TRANSFER_OUT, call, length);
}

static struct transfer receive_with_flags(const struct thread_syscall *call, uint64_t flags,
                                          uint64_t length)
{
    bool waits_for_all = (flags & MSG_WAITALL) && !(flags & MSG_DONTWAIT);
    return (struct transfer){waits_for_all ? TRANSFER_WAIT : TRANSFER_NONE, (int)call->arguments[0],
                             length};
}

static struct transfer batch_of(uint64_t count)
{
    return (struct transfer){count > 1 ? TRANSFER_ANY : TRANSFER_NONE, -1, UINT64_MAX};
}

struct transfer syscall_transfer(const struct thread_syscall *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_write:
        return transfer_of(TRANSFER_OUT, call, arguments[2]);
    case SYS_writev:
    case SYS_pwritev2:
        return transfer_of(TRANSFER_OUT, call, UINT64_MAX);
    case SYS_sendto:
        return send_with_flags(call, arguments[3], arguments[2]);
    case SYS_sendmsg:
        return send_with_flags(call, arguments[2], UINT64_MAX);
    case SYS_sendmmsg:
        return send_with_flags(call, arguments[3], UINT64_MAX);
    case SYS_read:
    case SYS_pread64:
        return transfer_of(TRANSFER_IN, call, arguments[2]);
    case SYS_readv:
        return transfer_of(TRANSFER_IN, call, UINT64_MAX);
    case SYS_recvfrom:
        return receive_with_flags(call, arguments[3], arguments[2]);
    case SYS_recvmsg:
        return receive_with_flags(call, arguments[2], UINT64_MAX);
    case SYS_recvmmsg:
        return receive_with_flags(
            call, arguments[3] & MSG_WAITFORONE ? 0 : arguments[3] | MSG_WAITALL, arguments[2]);
    case SYS_connect:
        return (struct transfer){TRANSFER_WAIT, (int)arguments[0], 0};
    case SYS_getrandom:
        return transfer_of(TRANSFER_ANY, call, arguments[1]);
    case SYS_sendfile:
        return transfer_of(TRANSFER_WAIT, call, arguments[3]);
    case SYS_splice:
        return transfer_of(TRANSFER_ANY, call, arguments[4]);
    case SYS_io_getevents:
        return batch_of(arguments[1]);
#ifdef SYS_io_uring_enter
    case SYS_io_uring_enter:
        return batch_of((unsigned)arguments[2]);
#endif
    default:
        return (struct transfer){0};
    }
}

bool syscall_is_wait(const struct thread_syscall *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number == SYS_futex)
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
               operation == FUTEX_LOCK_PI;
    return behaviour_of(call->number) & WAITS;
}

bool syscall_is_write(long number)
{
    return number == SYS_write || number == SYS_writev;
}
