/* Recognises glibc's mutexes, rwlocks and condition variables by how a thread waits on them, and
 * by their bytes. */
#ifndef WALLPROF_COLLECT_LOCK_LAYOUT_H
#define WALLPROF_COLLECT_LOCK_LAYOUT_H

#include "target/thread.h"

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define LOCK_LAYOUTS_KNOWN 1
#else
#define LOCK_LAYOUTS_KNOWN 0
#endif

enum lock_shape {
    SHAPE_NONE,  /* not a wait on a futex */
    SHAPE_FUTEX, /* on one that is neither of the others */
    SHAPE_MUTEX,
    SHAPE_RWLOCK,
};

bool lock_is_futex_wait(const struct thread_syscall *call);
/* Whether the call's numbers allow it to be a wait on a mutex or an rwlock. */
bool lock_may_be_lock(const struct thread_syscall *call);
/* Likewise on a condition variable. */
bool lock_may_be_condition(const struct thread_syscall *call);

/* For a futex of a condition variable that has a waiter: how far its pair of futexes is from its
 * start, which depends on glibc's version. 0 if the bytes do not tell. */
size_t lock_condition_offset(pid_t tid, uint64_t futex);

/* The bytes of the lock that a thread may be waiting on. */
struct lock_copy {
    bool taken;
    uint32_t words[8];
};

/* Reads the target only if the call could be a wait on a lock. Returns `copy->taken`. */
bool lock_take_copy(pid_t tid, const struct thread_syscall *call, struct lock_copy *copy);

struct lock_reading {
    enum lock_shape shape;
    uint64_t address; /* of the lock's start, or of the futex */
    pid_t owner;      /* in the target's PID namespace; 0 if it has none, or many */
    bool timed;
    bool shared; /* other processes may hold it */
};

/* Goes by the numbers alone, so other code's futex may pass for a lock by chance. */
struct lock_reading lock_read(const struct thread_syscall *call, const struct lock_copy *copy);

#endif
