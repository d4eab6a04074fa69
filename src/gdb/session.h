/* One gdb and one local process. session.c attaches and stops, each with a deadline. resume.c ends
 * the pauses: none of our SIGSTOPs may outlast one, and a stop by someone else must.
 *
 * A call that does not return GDB_OK has detached from the target, if need be by killing gdb. */
#ifndef WALLPROF_GDB_SESSION_H
#define WALLPROF_GDB_SESSION_H

#include "base/clock.h"
#include "gdb/launch.h"
#include "gdb/modules.h"
#include "gdb/watchdog.h"
#include "target/process.h"

/* How long gdb may take for one answer while the target is paused. */
#define ANSWER_LIMIT (5 * SECOND)
/* How often the target's state is checked in /proc while we wait for gdb. */
#define POLL_INTERVAL (50 * MILLISECOND)

struct session {
    struct gdb_config config;
    uint64_t birth;
    const struct address_space *space;
    struct watchdog *watchdog;

    struct mi_connection *gdb; /* NULL once it has been ended */
    struct modules modules;
    struct events events;

    bool cannot_signal; /* so only an attach can stop the target */
    bool attached;
    bool resumed;      /* since the attach */
    bool user_stopped; /* someone else has stopped the target, which must stay so after a detach */
    int64_t pause_start;        /* 0 while the target runs */
    pid_t asked_to_stop;        /* the thread that we signalled for this pause, or 0 */
    struct tid_list stops_sent; /* the threads that may have a SIGSTOP of ours pending */
    bool signalled_late;        /* we sent a SIGSTOP after the watchdog had continued the target */
    bool deadlocked;            /* gdb is stuck on a vfork, and a new one may do better */
    bool warned_of_workers;
    int64_t forks_since;  /* when `events.forks` was last reset */
    int64_t detach_until; /* every pause until then ends in a detach */
};

/* ANSWER_LIMIT for a command that deals with every thread. */
static inline int64_t session_answer_limit(const struct session *session)
{
    return ANSWER_LIMIT + (int64_t)session->events.thread_count * 10 * MILLISECOND;
}

/* Starts gdb, without touching the target. gdb gets a stub ELF file for each module of `space`,
 * which must outlive the session; with NULL it gets none. Close it after a failure too. */
bool session_open(struct session *session, const struct gdb_config *config,
                  const struct address_space *space, struct error *error);
/* The target must be detached. */
void session_close(struct session *session);

/* Stops every thread: by attaching or, if attached, by a SIGSTOP to the thread `tid`. */
MI_MUST_USE enum gdb_status session_pause(struct session *session, pid_t tid, struct error *error);

/* Continues the target, or with `detach` detaches from it. It also detaches if the target keeps
 * forking or cannot be signalled, and if someone else has stopped the target, so that their stop
 * takes effect. */
MI_MUST_USE enum gdb_status session_resume(struct session *session, bool detach,
                                           struct error *error);

/* Detaches, and checks that the target runs unless someone else is known to have stopped it. Does
 * nothing if it is not attached; stops the target first if need be. */
MI_MUST_USE enum gdb_status session_detach(struct session *session, struct error *error);

/* Handles the target's signals and new threads until the deadline or a readable `wake_fd`. */
MI_MUST_USE enum gdb_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                                          struct error *error);

/* Asks gdb for the thread ids that its events have not given. The target must be paused. */
MI_MUST_USE enum mi_status session_learn_thread_ids(struct session *session);

/* False if the target's control group is frozen, where gdb cannot stop it. */
bool session_check_not_frozen(const struct session *session, struct error *error);

/* Warns, once, if an attach would stop a kernel worker, such as io_uring's. */
void session_warn_of_workers(struct session *session);

/* Tells gdb of newly mapped and unmapped files. Starts a new gdb if the last was ended. */
MI_MUST_USE enum gdb_status session_update_modules(struct session *session, struct error *error);

/* Kills gdb and continues the target. Returns GDB_FAILED, unless the target has ended, the
 * watchdog has fired or gdb was deadlocked. Keeps the caller's `error`, unless the target stays
 * stopped. */
enum gdb_status session_abort(struct session *session, struct error *error);

/* The same with an error of its own, for when gdb gave `status` in place of an answer. */
enum gdb_status session_fail(struct session *session, enum mi_status status, struct error *error);

/* The rest is for resume.c. */

/* Sends a SIGSTOP to a thread, if gdb traces it and none is pending. True if it then has one. */
bool session_ask_to_stop(struct session *session, pid_t tid);

/* Waits until every thread has stopped. At each `interval` it resends SIGSTOPs that were lost. */
MI_MUST_USE enum gdb_status session_await_stop(struct session *session, int64_t interval,
                                               struct error *error);

/* The same for the answer to a command, before which gdb may have to stop threads. */
MI_MUST_USE enum gdb_status session_await_answer(struct session *session, mi_token token,
                                                 struct error *error);

/* Reports the pause, now that the target runs again. */
void session_end_pause(struct session *session);
/* Disarms the watchdog. Call it once gdb has detached and the target's state has been checked. */
void session_note_detached(struct session *session);

#endif
