#include "engine/gdb/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/gdb/cause.h"
#include "engine/gdb/launch.h"
#include "engine/gdb/stops.h"
#include "target/access.h"
#include "target/thread.h"

/* How long the other threads may be held while one cannot be stopped. */
#define UNSTOPPABLE_LIMIT (700 * MILLISECOND)
#define LOOK_INTERVAL (50 * MILLISECOND)
#define ALOOF_SPAN (10 * SECOND)

#define USE_NATIVE "use --engine native, which samples such a process"

static bool start_gdb(struct session *session, struct error *error)
{
    session->gdb = launch_gdb(session->program, events_listen, &session->events, error);
    return session->gdb &&
           modules_update(&session->modules, session->gdb, session->collector->space, error);
}

bool session_open(struct session *session, const char *program, pid_t pid,
                  struct collector *collector, struct error *error)
{
    *session = (struct session){
        .program = program,
        .pid = pid,
        .birth = process_birth(pid),
        .collector = collector,
        .guardian = guardian_start(pid, error),
        .events.pid = pid,
    };
    clock_ask_for_punctuality();
    return session->guardian && start_gdb(session, error);
}

void session_close(struct session *session)
{
    mi_close(session->gdb, clock_now() + SECOND);
    modules_forget(&session->modules);
    events_reset(&session->events);
    guardian_end(session->guardian);
}

static bool target_is_gone(const struct session *session)
{
    return process_birth(session->pid) != session->birth || !process_live_thread(session->pid);
}

static void begin_pause(struct session *session)
{
    if (!session->pause_start)
        session->pause_start = clock_now();
}

static void end_pause(struct session *session)
{
    if (session->pause_start && !session->was_stopped)
        collector_pause(session->collector, clock_now() - session->pause_start);
    session->pause_start = 0;
    session->asked_to_stop = 0;
    session->stop_is_ours = false;
}

static void note_detached(struct session *session)
{
    end_pause(session);
    guardian_relax(session->guardian);
    events_reset(&session->events);
    session->attached = false;
    session->sender_query = 0;
}

enum engine_status session_abandon(struct session *session)
{
    mi_kill(session->gdb);
    session->gdb = NULL;
    bool rescued = guardian_stepped_in(session->guardian);
    if (rescued)
        session->pause_start = 0;
    end_pause(session);
    if (session->attached && !rescued && !session->was_stopped && !target_is_gone(session))
        stops_undo(session->pid);
    note_detached(session);
    modules_forget(&session->modules);
    return target_is_gone(session) ? ENGINE_TARGET_ENDED : rescued ? ENGINE_SKIPPED : ENGINE_FAILED;
}

enum engine_status session_fail(struct session *session, enum mi_status status, struct error *error)
{
    if (status == MI_TIMEOUT)
        error_set(error, "gdb stopped answering, so it was ended; the target runs on");
    else
        error_set(error, "%s%s; the target runs on", status == MI_ERROR ? "gdb failed: " : "",
                  mi_message(session->gdb));
    return session_abandon(session);
}

enum engine_status session_update_modules(struct session *session, struct error *error)
{
    bool updated = session->gdb ? modules_update(&session->modules, session->gdb,
                                                 session->collector->space, error)
                                : start_gdb(session, error);
    return updated ? ENGINE_OK : session_abandon(session);
}

static enum engine_status give_up_on(struct session *session, pid_t tid, struct error *error)
{
    struct thread_stat stat = {0};
    thread_read_stat(session->pid, tid, &stat);
    error_set(error,
              "thread %d (%s) stays in uninterruptible sleep, where gdb cannot stop it; the "
              "other threads were set free",
              tid, stat.name);
    error_cure(error, USE_NATIVE);
    return session_abandon(session);
}

/* Waits for the result of `token`, or with none, for a stop. gdb blocks until every thread has
 * stopped, so watch them from outside meanwhile. */
static enum mi_status await(struct session *session, mi_token token, pid_t *unstoppable)
{
    int64_t start = clock_now();
    int64_t limit = ANSWER_LIMIT + (int64_t)session->events.thread_count * 5 * MILLISECOND;
    for (;;) {
        int64_t deadline = clock_now() + LOOK_INTERVAL;
        enum mi_status status = MI_OK;
        if (token)
            status = mi_wait(session->gdb, token, deadline, NULL);
        else if (!session->events.stopped && !session->events.ended)
            status = mi_pump(session->gdb, deadline, -1);
        if (status != MI_TIMEOUT)
            return status;

        struct stragglers stragglers = stops_find_stragglers(session->pid, true);
        session->stops_astray |= stragglers.stops_sent > 0;
        int64_t waited = clock_now() - start;
        *unstoppable = waited > UNSTOPPABLE_LIMIT ? stragglers.unstoppable : 0;
        if (*unstoppable || waited > limit)
            return MI_TIMEOUT;
    }
}

static enum engine_status await_stop(struct session *session, struct error *error)
{
    pid_t unstoppable = 0;
    enum mi_status status = await(session, 0, &unstoppable);
    if (unstoppable)
        return give_up_on(session, unstoppable, error);
    if (status != MI_OK)
        return session_fail(session, status, error);
    /* gdb says the same of a process that it has let go because it was told to quit. */
    if (session->events.ended && !target_is_gone(session)) {
        error_set(error, "gdb has quit; the target runs on");
        return session_abandon(session);
    }
    if (session->events.ended) {
        note_detached(session);
        return ENGINE_TARGET_ENDED;
    }
    cause_inquire(session);
    return ENGINE_OK;
}

static enum engine_status explain_refusal(struct session *session, struct error *error)
{
    char detail[256];
    snprintf(detail, sizeof detail, "gdb says: %s", mi_message(session->gdb));
    enum engine_status status = session_abandon(session);
    access_explain(session->pid, detail, error);
    return status;
}

/* A process that is ending may lose its main thread first, so that takes a moment to tell. */
static bool outlives_main_thread(const struct session *session)
{
    int64_t deadline = clock_now() + 200 * MILLISECOND;
    while (process_live_thread(session->pid) != session->pid && !target_is_gone(session)) {
        if (clock_now() >= deadline)
            return true;
        clock_sleep(2 * MILLISECOND);
    }
    return false;
}

static enum engine_status attach(struct session *session, struct error *error)
{
    if (outlives_main_thread(session)) {
        error_set(error,
                  "the main thread of %d has exited, and gdb cannot attach to such a process",
                  session->pid);
        error_cure(error, USE_NATIVE);
        return ENGINE_FAILED;
    }
    if (target_is_gone(session))
        return ENGINE_TARGET_ENDED;
    enum engine_status ready = session_update_modules(session, error);
    if (ready != ENGINE_OK)
        return ready;

    session->was_stopped = stops_in_force(session->pid);
    session->stops_astray = false;
    session->attached = true;
    guardian_watch(session->guardian, mi_pid(session->gdb), session->was_stopped);
    events_reset(&session->events);
    begin_pause(session);

    pid_t unstoppable = 0;
    enum mi_status status =
        await(session, mi_send(session->gdb, "-target-attach %d", session->pid), &unstoppable);
    if (unstoppable)
        return give_up_on(session, unstoppable, error);
    if (status == MI_ERROR) {
        session->attached = session->events.thread_count > 0;
        return explain_refusal(session, error);
    }
    return status == MI_OK ? await_stop(session, error) : session_fail(session, status, error);
}

/* Ours would merge with a SIGSTOP that is waiting already, and hide whose that was. */
static bool ask_to_stop(struct session *session, pid_t tid)
{
    if (stops_pending_for(session->pid, tid))
        return true;
    session->asked_to_stop = stops_send(session->pid, tid) ? tid : 0;
    return session->asked_to_stop != 0;
}

enum engine_status session_pause(struct session *session, pid_t tid, struct error *error)
{
    if (!session->attached)
        return attach(session, error);
    /* gdb may have stopped already, for a signal. */
    mi_pump(session->gdb, 0, -1);
    begin_pause(session);
    if (!session->events.stopped && !session->events.ended && !ask_to_stop(session, tid))
        ask_to_stop(session, process_live_thread(session->pid));
    return await_stop(session, error);
}

/* A stop signal that is handed on at the detach takes effect only if no SIGCONT has come since:
 * the kernel sees to that. It cannot for a SIGSTOP of ours or gdb's that stands in for the user's,
 * so where stops come in quick succession, those are dropped. */
static enum engine_status detach_now(struct session *session, enum stop_cause cause,
                                     struct error *error)
{
    bool users_stop = cause == STOP_JOB_CONTROL || cause == STOP_SUBSTITUTED;
    bool lasting = users_stop && strcmp(session->events.signal, "SIGSTOP") == 0 &&
                   clock_now() - session->last_handover > 100 * MILLISECOND;
    bool hand_on = cause == STOP_JOB_CONTROL || lasting;
    if (users_stop)
        session->last_handover = clock_now();
    if (!session->was_stopped && !lasting && stops_pending(session->pid))
        stops_discard(session->pid);

    struct mi_connection *gdb = session->gdb;
    pid_t signalled = events_signalled_tid(&session->events);
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    /* gdb drops the signals that threads have in hand, unless they are set to pass. */
    mi_console(gdb, deadline, NULL, "handle SIGTRAP %s pass", hand_on ? "SIGSTOP" : "");
    enum mi_status status = mi_call(gdb, deadline, NULL, "-target-detach");
    if (status != MI_OK)
        return session_fail(session, status, error);
    note_detached(session);
    if (session->was_stopped)
        stops_await_return(session->pid);
    else if (hand_on)
        stops_await_delivery(session->pid, signalled);
    status = mi_console(gdb, deadline, NULL, "handle SIGSTOP SIGTRAP nopass");
    return status == MI_OK ? ENGINE_OK : session_fail(session, status, error);
}

enum engine_status session_detach(struct session *session, struct error *error)
{
    if (!session->attached)
        return ENGINE_OK;
    enum engine_status status = session_pause(session, session->pid, error);
    return status == ENGINE_OK ? detach_now(session, cause_of_stop(session), error) : status;
}

/* While gdb is attached, each fork waits for it, a vfork holds up all threads, and gdb's death can
 * kill the child. Two within a second are taken for a habit. */
static bool keeps_forking(struct session *session)
{
    int64_t now = clock_now();
    if (session->events.forks > 1) {
        session->aloof_until = now + ALOOF_SPAN;
    } else if (session->events.forks == 0 || now - session->forks_since > SECOND) {
        session->events.forks = 0;
        session->forks_since = now;
    }
    return now < session->aloof_until;
}

enum engine_status session_resume(struct session *session, struct error *error)
{
    /* gdb would run a stopped process, and an exec renumbers the threads behind our back. */
    enum stop_cause cause = cause_of_stop(session);
    if (cause == STOP_JOB_CONTROL || cause == STOP_SUBSTITUTED || session->was_stopped ||
        session->events.called_exec || keeps_forking(session))
        return detach_now(session, cause, error);

    if (session->stops_astray || (session->asked_to_stop && !session->stop_is_ours))
        session->stops_astray = stops_pending(session->pid);
    struct mi_connection *gdb = session->gdb;
    session->events.stopped = false;
    mi_token resume =
        cause == STOP_TRAP
            ? mi_send(gdb, "-interpreter-exec --thread %" PRId64 " console \"signal SIGTRAP &\"",
                      session->events.signalled_thread)
            : mi_send(gdb, "-exec-continue");
    /* gdb says "running" before it is so. The next answer comes when it is. */
    mi_token next = mi_send(gdb, "-gdb-show confirm");
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    enum mi_status status = mi_wait(gdb, resume, deadline, NULL);
    if (status == MI_OK)
        status = mi_wait(gdb, next, deadline, NULL);
    if (status != MI_OK)
        return session_fail(session, status, error);
    end_pause(session);
    return ENGINE_OK;
}

/* Until a vfork child execs, gdb holds all the parent's other threads. A stop has a deadline. */
static bool is_held_by_vfork(struct session *session)
{
    if (!session->events.called_vfork)
        return false;
    session->events.called_vfork = false;
    return stops_find_stragglers(session->pid, false).unstoppable != 0;
}

enum engine_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                                 struct error *error)
{
    if (!session->attached)
        clock_wait(deadline, wake_fd);
    while (session->attached) {
        struct events *events = &session->events;
        enum mi_status status = MI_OK;
        if (!events->stopped && !events->ended)
            status = mi_pump(session->gdb, clock_earlier(deadline, clock_now() + LOOK_INTERVAL),
                             wake_fd);
        if (status == MI_DIED || status == MI_FAILED)
            return session_fail(session, status, error);

        if (events->stopped || events->ended || is_held_by_vfork(session) ||
            keeps_forking(session)) {
            enum engine_status result = session_pause(session, session->pid, error);
            if (result != ENGINE_OK || (result = session_resume(session, error)) != ENGINE_OK)
                return result;
        }
        if (status == MI_WOKEN || clock_now() >= deadline || clock_wait(0, wake_fd))
            break;
    }
    return ENGINE_OK;
}
