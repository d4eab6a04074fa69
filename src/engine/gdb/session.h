/* A gdb, and its hold on the target: attach, stop, resume and detach, each with a deadline.
 *
 * A call that does not return ENGINE_OK has let go of the target, by force if need be. */
#ifndef WALLPROF_ENGINE_GDB_SESSION_H
#define WALLPROF_ENGINE_GDB_SESSION_H

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/gdb/events.h"
#include "engine/gdb/guardian.h"
#include "engine/gdb/modules.h"

/* How long gdb may take over one answer while the target is held. */
#define ANSWER_LIMIT (5 * SECOND)

struct session {
    const char *program;
    pid_t pid;
    uint64_t birth;
    struct collector *collector;
    struct guardian *guardian;

    struct mi_connection *gdb; /* NULL once it has been ended */
    struct modules modules;
    struct events events;

    bool attached;
    bool was_stopped;    /* by the user, before the attach */
    int64_t pause_start; /* 0 while the target runs */
    bool stops_astray;   /* a SIGSTOP of ours, or gdb's in its place, may be yet to come */
    pid_t asked_to_stop; /* the thread that we signalled for this pause, or 0 */
    bool stop_is_ours;   /* known without asking gdb */
    mi_token sender_query;
    int64_t last_handover;
    int64_t forks_since; /* the events' count of them */
    int64_t aloof_until; /* every pause until then ends in a detach */
};

/* Starts gdb and loads what it needs, without touching the target. On failure too, close it. */
bool session_open(struct session *session, const char *program, pid_t pid,
                  struct collector *collector, struct error *error);
void session_close(struct session *session);

/* Gets every thread held: attaches, or else stops the process by way of the thread `tid`. */
enum engine_status session_pause(struct session *session, pid_t tid, struct error *error);

/* Ends a pause. Detaches instead if the user has stopped the target, so that this takes effect, and
 * if the target keeps forking. */
enum engine_status session_resume(struct session *session, struct error *error);

/* Ends a pause by detaching. Does nothing if it is not attached; stops the target if need be. */
enum engine_status session_detach(struct session *session, struct error *error);

/* Serves the target's signals and new threads until the deadline, or until `wake_fd` is readable.
 */
enum engine_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                                 struct error *error);

/* Tells gdb of newly mapped and unmapped files. */
enum engine_status session_update_modules(struct session *session, struct error *error);

/* For when gdb gave `status` in place of an answer: ends it, frees the target and explains. */
enum engine_status session_fail(struct session *session, enum mi_status status,
                                struct error *error);

/* Ends gdb at once, and frees the target. Returns ENGINE_FAILED, unless the cause turns out to be
 * the target's end or a stop of wallprof itself. */
enum engine_status session_abandon(struct session *session);

#endif
