/* What a ptrace stop does to each system call. */
#ifndef WALLPROF_COLLECT_SYSCALLS_H
#define WALLPROF_COLLECT_SYSCALLS_H

#include "target/thread.h"

/* Whether the call has done nothing when it fails with EINTR, so that it can be made again. */
bool syscall_may_restart(long number);

/* Only x86-64 lets a tracer do that. */
#ifdef __x86_64__
#define CAN_RESTART_CALLS true
#else
#define CAN_RESTART_CALLS false
#endif

/* Whether making the call again could start a timeout anew. */
bool syscall_may_time_out(const struct thread_syscall *call);

/* Whether after a stop the wait goes on as restart_syscall, which a seccomp filter may forbid. */
bool syscall_uses_restart_block(const struct thread_syscall *call);

/* What a stop can leave half done, and on which kind of descriptor. */
enum transfer_kind {
    TRANSFER_NONE,
    TRANSFER_IN,   /* a device that generates its data, such as /dev/urandom */
    TRANSFER_OUT,  /* one that blocks, and is no file */
    TRANSFER_WAIT, /* one that blocks */
    TRANSFER_ANY,
};

struct transfer {
    enum transfer_kind kind;
    int fd;
    uint64_t wanted; /* the result of a call that is whole; UINT64_MAX if that is not known */
};

struct transfer syscall_transfer(const struct thread_syscall *call);

/* Whether a stop of a thread that is asleep in this call has no visible effect: no error, no short
 * count, and no later wake-up. */
bool syscall_survives_stop(const struct thread_syscall *call);

/* Whether the call is there to wait, rather than to work. */
bool syscall_is_wait(const struct thread_syscall *call);

/* Whether a stop may make it return after writing only a part. */
bool syscall_is_write(long number);

#endif
