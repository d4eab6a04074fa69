/* What the call in which a thread sleeps is for, going by its name. */
#ifndef WALLPROF_PROFILE_VIEW_CALLS_H
#define WALLPROF_PROFILE_VIEW_CALLS_H

#include "profile/profile.h"

enum call_purpose {
    CALL_OTHER,    /* not known to wait */
    CALL_BLOCKING, /* a write, a sync, a lock on a file or a connect */
    CALL_EVENTS,   /* epoll, which as a rule watches many things */
    CALL_POLL,     /* poll or select */
    CALL_ACCEPT,
    CALL_SLEEP,
    CALL_READ,
    CALL_OTHER_WAIT, /* a futex, a signal, a child */
};

/* For the name of a system call, or of the C library's function for it. */
enum call_purpose call_purpose(const char *name);

/* The system call where that was recorded, and else the innermost named function; or 0. */
string_id activity_call_name(const struct profile *profile, const struct activity *activity);

/* A name without the prefixes of glibc's and musl's internal aliases. */
const char *without_libc_prefix(const char *name);

#endif
