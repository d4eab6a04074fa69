/* SIGSTOP, by which we and gdb stop threads: sending it, and making sure that none outlives gdb.
 *
 * Ours and gdb's go to single threads, and a user's to the whole process, so the kernel keeps the
 * two kinds apart. But any SIGCONT discards both. */
#ifndef WALLPROF_GDB_SIGSTOP_H
#define WALLPROF_GDB_SIGSTOP_H

#include "target/process.h"

bool sigstop_send(pid_t pid, pid_t tid);

struct unstopped_threads {
    /* The threads that need another SIGSTOP, or gdb would wait for ever. None while gdb is at work
     * or a SIGSTOP is on its way, so a slow stop gets no extra ones. The caller frees them. */
    struct id_list unsignalled;
    pid_t unstoppable; /* a thread in uninterruptible sleep, or 0 */
};

/* Looks for the traced threads that have not stopped yet. */
struct unstopped_threads sigstop_find_unstopped(pid_t pid);

/* Whether the process is under job control's stop. */
bool sigstop_in_effect(pid_t pid);

/* After a detach, the threads of a stopped process need a CPU to stop again. Waits for that. */
void sigstop_await_stopped_again(pid_t pid);

/* Likewise a thread that was let go with a stop signal. An attach before then would undo it. */
void sigstop_await_delivery(pid_t pid, pid_t tid);

/* Whether a SIGSTOP is waiting for some one thread. */
bool sigstop_is_pending(pid_t pid);
/* Replaces the list with those threads. */
void sigstop_list_pending(pid_t pid, struct id_list *list);
/* False if one read shows that none is: its user has no signal waiting at all. */
bool sigstop_may_be_pending(pid_t pid);

/* Whether a stop signal is waiting for the whole process, which only someone else can have sent. */
bool sigstop_is_pending_for_process(pid_t pid);

/* Discards the SIGSTOPs of single threads, and keeps those. While gdb holds every thread. */
void sigstop_discard(pid_t pid);

/* Whether some thread is stopped in any way, or has a SIGSTOP waiting. */
bool sigstop_holds_any_thread(pid_t pid);

#endif
