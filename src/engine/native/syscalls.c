#include "engine/native/syscalls.h"

#include <linux/futex.h>
#include <stdio.h>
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
    case SYS_connect:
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

string_id syscall_intern(struct profile *profile, long number)
{
    if (number < 0)
        return 0;
    if ((size_t)number < syscall_name_count && syscall_names[number])
        return profile_intern(profile, syscall_names[number]);
    char name[32];
    snprintf(name, sizeof name, "syscall_%ld", number);
    return profile_intern(profile, name);
}

bool syscall_may_restart(long number)
{
    return behaviour_of(number) & REPEATABLE;
}

/* A call that is made again starts its timeout anew, so it must have none. A socket's timeout is
 * not among the arguments. Only x86-64 lets a tracer hide the EINTR. */
static bool repeats_unnoticed(const struct thread_syscall *call)
{
    switch (call->number) {
#ifdef __x86_64__
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)call->arguments[3] < 0;
    case SYS_rt_sigtimedwait:
        return call->arguments[2] == 0;
    case SYS_semtimedop:
        return call->arguments[3] == 0;
    case SYS_io_getevents:
        return call->arguments[1] <= 1 && call->arguments[4] == 0;
    case SYS_semop:
        return true;
#endif
    default:
        return false;
    }
}

bool syscall_survives_stop(const struct thread_syscall *call)
{
    return call->number == SYSCALL_NONE || (behaviour_of(call->number) & RESUMES) ||
           repeats_unnoticed(call);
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
