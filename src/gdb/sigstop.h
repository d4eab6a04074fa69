/* SIGSTOP, with which we and gdb stop threads: where it is pending, and that none outlives gdb.
 *
 * Ours and gdb's go to single threads, and a user's to the whole process, so they are pending in
 * separate queues. But any SIGCONT discards both. */
#ifndef WALLPROF_GDB_SIGSTOP_H
#define WALLPROF_GDB_SIGSTOP_H

#include "target/process.h"

struct unstopped_threads {
    /* The threads that need another SIGSTOP, or gdb would wait for ever. Empty while gdb is busy or
     * a SIGSTOP is pending, so that a slow stop gets no extra ones. The caller frees the ids. */
    struct tid_list unsignalled;
    pid_t unstoppable; /* a thread in uninterruptible sleep, or 0 */
    /* That thread waits for its vfork child, which gdb holds while it waits for the thread. gdb 10
     * and older get there if the vfork meets an attach. */
    bool deadlocked;
};

/* Looks for the traced threads that have not stopped yet. */
struct unstopped_threads sigstop_find_unstopped(pid_t pid);

/* Whether the process is in a job-control stop (state T). */
bool sigstop_in_effect(pid_t pid);

/* After a detach, the threads of a stopped process need a CPU to stop again. Waits for that. */
void sigstop_await_stopped_again(pid_t pid);

/* Likewise for a thread that was detached with a stop signal, which an attach would undo. */
void sigstop_await_delivery(pid_t pid, pid_t tid);

/* Whether some thread has a SIGSTOP of its own pending. */
bool sigstop_is_pending(pid_t pid);
/* Replaces the list with those threads. */
void sigstop_list_pending(pid_t pid, struct tid_list *list);
/* A cheap test: false if the user of the process has no signal queued at all. */
bool sigstop_may_be_pending(pid_t pid);

/* Whether a stop signal is pending for the whole process. Only someone else can have sent it. */
bool sigstop_is_pending_for_process(pid_t pid);

/* Discards the SIGSTOPs of single threads with a SIGCONT, and resends the stop signals that were
 * pending for the whole process. The target must be paused. */
void sigstop_discard(pid_t pid);

/* Whether some thread is stopped in any way, or has a SIGSTOP pending. */
bool sigstop_holds_any_thread(pid_t pid);

#endif
