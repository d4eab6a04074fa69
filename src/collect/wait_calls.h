/* The system calls in which a thread can wait, and what their arguments say of the wait. */
#ifndef WALLPROF_COLLECT_WAIT_CALLS_H
#define WALLPROF_COLLECT_WAIT_CALLS_H

#include "profile/wait.h"
#include "target/thread.h"

/* What a call's `argument` is. */
enum wait_subject {
    ON_NOTHING,
    ON_FUTEX,
    ON_FILE,       /* the descriptor of a file */
    ON_SOCKET,     /* that of a socket */
    ON_DESCRIPTOR, /* any descriptor */
    ON_TRANSFER,   /* any descriptor, which is read; `other` is one that is written */
    ON_PATH,
    ON_PATH_AT, /* the descriptor of a folder; the next argument is a path from there */
    ON_MAPPING, /* an address in a mapped file */
    ON_POLL,
    ON_FILE_LOCK,
    ON_CHILD,
    ON_RESTART, /* the arguments are those of a call that a stop interrupted */
};

enum wait_timeout {
    TIMEOUT_NONE,
    TIMEOUT_ALWAYS,
    TIMEOUT_POINTER,      /* argument `other` points to it, or is NULL */
    TIMEOUT_MILLISECONDS, /* argument `other` is that, or is negative */
    TIMEOUT_IO_URING,
};

struct wait_call {
    const char *name;
    /* For a call that reads or writes a descriptor, this is the kind if that is a file. */
    enum wait_kind kind;
    enum wait_subject subject;
    uint8_t argument;
    enum wait_timeout timeout;
    uint8_t other;
};

/* NULL for a call of which nothing is known. */
const struct wait_call *wait_call_find(long number);

/* The number of the call that has this name; SYSCALL_NONE if this architecture lacks it. */
long wait_call_number(const char *name);

#endif
