/* SIGSTOP, by which we and gdb stop threads: sending it, and making sure that none outlives gdb.
 *
 * Ours and gdb's go to single threads, and a user's to the whole process, so the kernel keeps the
 * two kinds apart. But any SIGCONT discards both. */
#ifndef WALLPROF_ENGINE_GDB_STOPS_H
#define WALLPROF_ENGINE_GDB_STOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool stops_send(pid_t pid, pid_t tid);

struct stragglers {
    size_t stops_sent;
    pid_t unstoppable; /* a thread in uninterruptible sleep, or 0 */
};

/* Looks for the traced threads that have not stopped yet. With `resend`, those that have lost
 * their SIGSTOP get another, or gdb would wait for them for ever. */
struct stragglers stops_find_stragglers(pid_t pid, bool resend);

/* Whether the process is under job control's stop. */
bool stops_in_force(pid_t pid);

/* After a detach, the threads of a stopped process need a CPU to stop again. Waits for that. */
void stops_await_return(pid_t pid);

/* Likewise a thread that was let go with a stop signal. An attach before then would undo it. */
void stops_await_delivery(pid_t pid, pid_t tid);

/* Whether a SIGSTOP is waiting for some one thread. */
bool stops_pending(pid_t pid);
bool stops_pending_for(pid_t pid, pid_t tid);

/* Discards those, and keeps a user's. For use while gdb holds every thread. */
void stops_discard(pid_t pid);

/* After gdb has ended uncleanly: gets the process, and any child just forked, running again. */
void stops_undo(pid_t pid);

#endif
