#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gdb/foreign_stops.h"
#include "gdb/session.h"
#include "gdb/sigstop.h"

#define DETACH_SPAN (10 * SECOND)
/* gdb may suppress the SIGSTOP of a thread that runs alone, while all the others are stopped. */
#define SHORT_POLL_INTERVAL (2 * MILLISECOND)

enum {
    MAX_SOLO_RUNS = 48
};

/* Resumes with a signal for one thread (gdb's number), or with NULL for none. */
static mi_token send_continue(struct session *session, int64_t thread, const char *signal_name)
{
    session->events.stopped = false;
    *session->events.late_error = '\0';
    if (signal_name)
        return mi_send(session->gdb,
                       "-interpreter-exec --thread %" PRId64 " console \"signal %s &\"", thread,
                       signal_name);
    return thread ? mi_send(session->gdb, "-exec-continue --thread %" PRId64, thread)
                  : mi_send(session->gdb, "-exec-continue");
}

/* The target's own SIGTRAP, if that thread was reported with one: gdb would drop it. */
static const char *trap_to_deliver(const struct events *events, int64_t thread)
{
    return thread == events->signalled_thread && strcmp(events->signal, "SIGTRAP") == 0 ? "SIGTRAP"
                                                                                        : NULL;
}

/* Resumes one thread until it takes a SIGSTOP, while the others stay stopped. */
static enum gdb_status run_alone(struct session *session, const struct gdb_thread *thread,
                                 const char *signal_name, struct error *error)
{
    struct mi_connection *gdb = session->gdb;
    int64_t number = session->events.solo_thread = thread->number;
    session_ask_to_stop(session, thread->tid);
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    enum mi_status status = mi_call(gdb, deadline, NULL, "-gdb-set scheduler-locking on");
    if (status == MI_OK)
        status = mi_wait(gdb, send_continue(session, number, signal_name), deadline, NULL);
    if (status != MI_OK)
        return session_fail(session, status, error);
    enum gdb_status result = session_await_stop(session, SHORT_POLL_INTERVAL, error);
    session->events.solo_thread = 0;
    if (result != GDB_OK)
        return result;
    /* Left on, it would keep all threads but one stopped after the next attach. */
    status = mi_call(gdb, clock_now() + ANSWER_LIMIT, NULL, "-gdb-set scheduler-locking off");
    return status == MI_OK ? GDB_OK : session_fail(session, status, error);
}

/* The thread that gdb reported goes first, as it may have a SIGTRAP to be delivered. */
static const struct gdb_thread *next_to_drain(const struct events *events,
                                              const struct tid_list *waiting)
{
    pid_t reported = events_signalled_tid(events);
    return events_thread_of(events, tid_list_has(waiting, reported) ? reported : waiting->ids[0]);
}

/* Prepares for a detach: consumes the pending SIGSTOPs that we or gdb sent, and delivers one that
 * someone else sent. That one is reinjected into the thread that took it, so the kernel drops it if
 * a SIGCONT has come since. Discarding ours with a SIGCONT would cancel theirs too.
 *
 * Clears `*drained` if some are left. Sets `*stop_to_come` if someone else's stop signal will take
 * effect after the detach. */
static enum gdb_status drain_stops(struct session *session, bool *drained, bool *stop_to_come,
                                   struct error *error)
{
    struct tid_list waiting = {0};
    enum gdb_status status = GDB_OK;
    /* gdb reports one thread's signal, and would drop the others' at the detach. */
    bool every_thread = session->resumed;
    for (int runs = 0; status == GDB_OK; runs++) {
        sigstop_list_pending(session->config.pid, &waiting);
        bool too_many = (size_t)runs + waiting.count > MAX_SOLO_RUNS;
        if (too_many && session->user_stopped)
            break;
        struct foreign_stops found = foreign_stops_find(session, &waiting, every_thread);
        every_thread = found.sigstop_holder != NULL;
        *stop_to_come |= found.terminal_stop;
        if (found.group_stop) {
            session->user_stopped = true;
            watchdog_keep_stopped(session->watchdog);
        }

        const struct gdb_thread *thread = NULL;
        if (found.sigstop_holder && runs < MAX_SOLO_RUNS)
            status = run_alone(session, found.sigstop_holder, "SIGSTOP", error);
        else if (waiting.count && !too_many && (thread = next_to_drain(&session->events, &waiting)))
            status = run_alone(session, thread, trap_to_deliver(&session->events, thread->number),
                               error);
        else
            break;
    }
    *drained = waiting.count == 0;
    free(waiting.ids);
    return status;
}

/* Whether the target is in the right state after a detach. With none of our SIGSTOPs left, a stop
 * can only be someone else's. The `last` detach is stricter: it accepts only a stop that was seen
 * to be someone else's. */
static bool is_released(const struct session *session, bool drained, bool stop_to_come, bool last)
{
    if (session->user_stopped)
        return true;
    return drained && (!last || stop_to_come || !sigstop_holds_any_thread(session->config.pid));
}

static enum gdb_status detach_now(struct session *session, bool last, struct error *error)
{
    bool drained = false;
    bool stop_to_come = false;
    enum gdb_status result = drain_stops(session, &drained, &stop_to_come, error);
    if (result != GDB_OK)
        return result;
    if (!drained && !session->user_stopped) {
        sigstop_discard(session->config.pid);
        drained = !sigstop_is_pending(session->config.pid);
    }

    struct mi_connection *gdb = session->gdb;
    pid_t signalled = events_signalled_tid(&session->events);
    int64_t deadline = clock_now() + session_answer_limit(session);
    /* At a detach gdb drops the signals that it has intercepted, unless they are set to pass.
     * SIGSTOP never is. If this fails, a detach still loses less than killing gdb would. */
    mi_ignore(mi_console(gdb, deadline, NULL, "handle SIGTRAP pass"));
    stop_to_come |= sigstop_is_pending_for_process(session->config.pid);
    enum mi_status status = mi_call(gdb, deadline, NULL, "-target-detach");
    if (status != MI_OK)
        return session_fail(session, status, error);
    session_end_pause(session);
    if (!is_released(session, drained, stop_to_come, last)) {
        /* gdb is ended, as it may still trace a thread. */
        error_set(error, "the target was still stopped after gdb's detach, so it got a SIGCONT");
        if (session->config.on_note)
            session->config.on_note(session->config.context, error->cause);
        return session_abort(session, error);
    }
    session_note_detached(session);
    if (session->user_stopped)
        sigstop_await_stopped_again(session->config.pid);
    else if (stop_to_come)
        sigstop_await_delivery(session->config.pid, signalled);
    status = mi_console(gdb, clock_now() + ANSWER_LIMIT, NULL, "handle SIGTRAP nopass");
    return status == MI_OK ? GDB_OK : session_fail(session, status, error);
}

enum gdb_status session_detach(struct session *session, struct error *error)
{
    if (!session->attached)
        return GDB_OK;
    enum gdb_status status = session_pause(session, session->config.pid, error);
    return status == GDB_OK ? detach_now(session, true, error) : status;
}

/* While gdb is attached, each fork waits for it, a vfork stops all threads, and gdb's death can
 * kill the child. So after two forks within a second, it stays detached between samples. */
static bool keeps_forking(struct session *session)
{
    int64_t now = clock_now();
    if (session->events.forks > 1) {
        session->detach_until = now + DETACH_SPAN;
    } else if (session->events.forks == 0 || now - session->forks_since > SECOND) {
        session->events.forks = 0;
        session->forks_since = now;
    }
    return now < session->detach_until;
}

static bool has_foreign_stop(struct session *session)
{
    struct tid_list waiting = {0};
    if (sigstop_may_be_pending(session->config.pid))
        sigstop_list_pending(session->config.pid, &waiting);
    struct foreign_stops found = foreign_stops_find(session, &waiting, false);
    free(waiting.ids);
    return found.sigstop_holder || found.terminal_stop || found.group_stop;
}

/* gdb can follow "running" with an error. It does no harm if the threads that it missed have just
 * ended, by another's exit or exec. */
static bool has_failed_to_resume(const struct session *session)
{
    return *session->events.late_error && !session->events.called_exec &&
           sigstop_holds_any_thread(session->config.pid);
}

enum gdb_status session_resume(struct session *session, bool detach, struct error *error)
{
    /* gdb would undo someone else's stop, and an exec renumbers the threads. */
    if (detach || session->cannot_signal || session->user_stopped || session->events.called_exec ||
        keeps_forking(session) || has_foreign_stop(session))
        return detach_now(session, false, error);

    struct mi_connection *gdb = session->gdb;
    int64_t reported = session->events.signalled_thread;
    const char *trap = trap_to_deliver(&session->events, reported);
    mi_token resume = send_continue(session, trap ? reported : 0, trap);
    /* gdb says "running" before the threads run. By the answer to the next command they do. */
    mi_token next = mi_send(gdb, "-gdb-show confirm");
    enum gdb_status status = session_await_answer(session, resume, error);
    if (status != GDB_OK || (status = session_await_answer(session, next, error)) != GDB_OK)
        return status;
    if (has_failed_to_resume(session)) {
        error_set(error, "gdb failed to continue: %s; the target runs on",
                  session->events.late_error);
        return session_abort(session, error);
    }
    session->resumed = true;
    session_end_pause(session);
    return GDB_OK;
}

/* Until a vfork child execs, gdb keeps the parent's other threads stopped, with no time limit. So
 * we request a pause, which has one. */
static bool is_blocked_by_vfork(struct session *session)
{
    if (!session->events.called_vfork)
        return false;
    session->events.called_vfork = false;
    struct unstopped_threads unstopped = sigstop_find_unstopped(session->config.pid);
    free(unstopped.unsignalled.ids);
    return unstopped.unstoppable != 0;
}

enum gdb_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                              struct error *error)
{
    if (!session->attached)
        clock_wait(deadline, wake_fd);
    while (session->attached) {
        struct events *events = &session->events;
        enum mi_status status = MI_OK;
        if (!events->stopped && !events->ended)
            status = mi_pump(session->gdb, clock_earlier(deadline, clock_now() + POLL_INTERVAL),
                             wake_fd);
        if (status == MI_DIED || status == MI_FAILED)
            return session_fail(session, status, error);

        if (events->stopped || events->ended || is_blocked_by_vfork(session) ||
            keeps_forking(session)) {
            enum gdb_status result = session_pause(session, session->config.pid, error);
            if (result != GDB_OK || (result = session_resume(session, false, error)) != GDB_OK)
                return result;
        }
        if (status == MI_WOKEN || clock_now() >= deadline || clock_wait(0, wake_fd))
            break;
    }
    return GDB_OK;
}
