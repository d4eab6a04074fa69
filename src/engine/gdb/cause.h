/* Tells whose signal has stopped the target, so that only ours are swallowed. */
#ifndef WALLPROF_ENGINE_GDB_CAUSE_H
#define WALLPROF_ENGINE_GDB_CAUSE_H

#include "engine/gdb/session.h"

enum stop_cause {
    STOP_OURS,
    STOP_TRAP,        /* the target's own SIGTRAP */
    STOP_JOB_CONTROL, /* someone else's stop signal, which the thread has in hand */
    STOP_SUBSTITUTED, /* gdb took someone else's SIGSTOP for its own, and this is gdb's */
};

/* As soon as the target is held. It does not wait for gdb's answer. */
void cause_inquire(struct session *session);

/* Once, before the pause ends. Sets `was_stopped` if it finds the process under a user's stop. */
enum stop_cause cause_of_stop(struct session *session);

#endif
