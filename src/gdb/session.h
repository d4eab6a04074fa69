/* A gdb, and its hold on the target: attach and stop, each with a deadline. resume.h has
 * the ways to end a pause.
 *
 * A call that does not return ENGINE_OK has let go of the target, by force if need be. */
#ifndef WALLPROF_GDB_SESSION_H
#define WALLPROF_GDB_SESSION_H

#include "base/clock.h"
#include "engine/engine.h"
#include "gdb/events.h"
#include "gdb/modules.h"
#include "gdb/watchdog.h"

/* How long gdb may take over one answer while the target is held. */
#define ANSWER_LIMIT (5 * SECOND)
/* How often the target is looked at from outside while gdb is awaited. */
#define POLL_INTERVAL (50 * MILLISECOND)

struct session {
    const char *program;
    pid_t pid;
    uint64_t birth;
    struct collector *collector;
    struct watchdog *watchdog;

    struct mi_connection *gdb; /* NULL once it has been ended */
    struct modules modules;
    struct events events;

    bool attached;
    bool resumed;        /* since the attach */
    bool user_stopped;   /* someone else's stop is in force, and is to outlast the detach */
    int64_t pause_start; /* 0 while the target runs */
    pid_t asked_to_stop; /* the thread that we signalled for this pause, or 0 */
    bool signalled_late; /* after the watchdog had set the target free */
    bool warned_of_workers;
    int64_t forks_since;  /* the events' count of them */
    int64_t detach_until; /* every pause until then ends in a detach */
};

/* The same for a command that deals with every thread. */
static inline int64_t session_answer_limit(const struct session *session)
{
    return ANSWER_LIMIT + (int64_t)session->events.thread_count * 10 * MILLISECOND;
}

/* Starts gdb and loads what it needs, without touching the target. On failure too, close it. */
bool session_open(struct session *session, const char *program, pid_t pid,
                  struct collector *collector, struct error *error);
void session_close(struct session *session);

/* Gets every thread held: attaches, or else stops the process by way of the thread `tid`. */
enum engine_status session_pause(struct session *session, pid_t tid, struct error *error);

/* Sends a SIGSTOP to a thread, if gdb traces it and none is waiting for it. False if it is left
 * with none. */
bool session_ask_to_stop(struct session *session, pid_t tid);

/* Waits until every thread is held. At each `interval` it replaces the SIGSTOPs that were lost. */
enum engine_status session_await_stop(struct session *session, int64_t interval,
                                      struct error *error);

/* The same for the answer to a command, before which gdb may have to stop threads. */
enum engine_status session_await_answer(struct session *session, mi_token token,
                                        struct error *error);

/* Asks gdb for the thread ids that its events have not given. The target must be held. */
void session_learn_thread_ids(struct session *session);

/* Someone else's stop is in force: neither we nor the watchdog are to undo it. */
void session_keep_stopped(struct session *session);

/* Counts the pause, now that the target runs again. */
void session_end_pause(struct session *session);
/* Once gdb has let go and the target has been seen to: the watchdog stands down. */
void session_note_detached(struct session *session);

/* False if the target's control group is frozen, where gdb cannot stop it. */
bool session_check_not_frozen(const struct session *session, struct error *error);

/* Warns, once, if an attach would stop a worker of the kernel's. */
void session_warn_of_workers(struct session *session);

/* Tells gdb of newly mapped and unmapped files. */
enum engine_status session_update_modules(struct session *session, struct error *error);

/* For when gdb gave `status` in place of an answer: ends it, frees the target and explains. */
enum engine_status session_fail(struct session *session, enum mi_status status,
                                struct error *error);

/* Ends gdb at once, and frees the target. Returns ENGINE_FAILED, unless the cause turns out to be
 * the target's end or a stop of wallprof itself. Replaces `error` if the target stays stopped. */
enum engine_status session_abort(struct session *session, struct error *error);

#endif
