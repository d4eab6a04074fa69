#include "gdb/session.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gdb/release.h"
#include "gdb/sigstop.h"
#include "target/access.h"
#include "target/freezer.h"
#include "target/thread.h"

/* How long the other threads may stay stopped while one cannot be stopped. */
#define UNSTOPPABLE_LIMIT (700 * MILLISECOND)

#define LOAD_LIMIT (20 * SECOND)
#define USE_NATIVE "use --engine native, which samples such a process"

bool session_open(struct session *session, const struct gdb_config *config,
                  const struct address_space *space, struct error *error)
{
    *session = (struct session){
        .config = *config,
        .birth = process_birth(config->pid),
        .space = space,
        .watchdog = watchdog_start(config->pid, error),
        .events.pid = config->pid,
        .cannot_signal = process_refuses_signals(config->pid),
    };
    if (session->cannot_signal)
        message("warning: without CAP_KILL, gdb attaches anew for each pause, and wallprof cannot "
                "continue %d should gdb fail",
                config->pid);
    clock_request_short_slice();
    return session->watchdog && session_update_modules(session, error) == GDB_OK;
}

void session_close(struct session *session)
{
    mi_close(session->gdb, clock_now() + SECOND);
    modules_forget(&session->modules);
    events_reset(&session->events);
    watchdog_end(session->watchdog);
    free(session->stops_sent.ids);
}

static bool target_is_gone(const struct session *session)
{
    return !process_lives(session->config.pid, session->birth);
}

void session_end_pause(struct session *session)
{
    if (session->pause_start && !session->user_stopped && session->config.on_pause)
        session->config.on_pause(session->config.context, clock_now() - session->pause_start);
    session->pause_start = 0;
    session->asked_to_stop = 0;
}

void session_note_detached(struct session *session)
{
    session_end_pause(session);
    watchdog_disarm(session->watchdog);
    events_reset(&session->events);
    session->attached = false;
}

enum gdb_status session_abort(struct session *session, struct error *error)
{
    mi_kill(session->gdb);
    session->gdb = NULL;
    enum watchdog_action action = watchdog_await_action(session->watchdog);
    if (action != WATCHDOG_IDLE)
        session->pause_start = 0;
    session_end_pause(session);
    bool released = !session->attached || session->user_stopped || target_is_gone(session) ||
                    (action == WATCHDOG_RELEASED && !session->signalled_late) ||
                    release_target(session->config.pid, error);
    session_note_detached(session);
    modules_forget(&session->modules);
    bool may_retry = action != WATCHDOG_IDLE || session->deadlocked;
    session->deadlocked = false;
    if (target_is_gone(session))
        return GDB_TARGET_ENDED;
    return released && may_retry ? GDB_RETRY : GDB_FAILED;
}

enum gdb_status session_fail(struct session *session, enum mi_status status, struct error *error)
{
    if (status == MI_TIMEOUT)
        error_set(error, "gdb stopped answering, so it was ended; the target runs on");
    else
        error_set(error, "%s%s; the target runs on", status == MI_ERROR ? "gdb failed: " : "",
                  mi_message(session->gdb));
    return session_abort(session, error);
}

enum gdb_status session_update_modules(struct session *session, struct error *error)
{
    if (!session->gdb)
        session->gdb = gdb_launch(session->config.path, &session->events, error);
    bool updated = session->gdb &&
                   (!session->space || modules_update(&session->modules, session->gdb,
                                                      session->space, LOAD_LIMIT, error) == MI_OK);
    return updated ? GDB_OK : session_abort(session, error);
}

static bool send_stop(struct session *session, pid_t tid)
{
    bool sent = syscall(SYS_tgkill, session->config.pid, tid, SIGSTOP) == 0;
    struct tid_list *list = &session->stops_sent;
    if (sent && !tid_list_has(list, tid))
        ARRAY_PUSH(list->ids, list->count, list->capacity, tid);
    session->signalled_late |= watchdog_has_fired(session->watchdog);
    return sent;
}

bool session_check_not_frozen(const struct session *session, struct error *error)
{
    return freezer_check(session->config.pid, error) ||
           error_context(error, "gdb cannot stop %d", session->config.pid);
}

/* Resends lost SIGSTOPs. Returns false if the stop cannot complete. */
static bool check_stop_progress(struct session *session, int64_t waited, struct error *error)
{
    struct unstopped_threads unstopped = sigstop_find_unstopped(session->config.pid);
    for (size_t i = 0; i < unstopped.unsignalled.count; i++)
        send_stop(session, unstopped.unsignalled.ids[i]);
    free(unstopped.unsignalled.ids);
    if (!session_check_not_frozen(session, error))
        return false;
    session->deadlocked = unstopped.deadlocked;
    if (session->deadlocked)
        return error_set(error, "gdb deadlocked with a vfork of the target, which runs on");
    if (waited <= UNSTOPPABLE_LIMIT || !unstopped.unstoppable)
        return true;
    struct thread_stat stat = {0};
    thread_read_stat(session->config.pid, unstopped.unstoppable, &stat);
    error_set(error,
              "thread %d (%s) stays in uninterruptible sleep, where gdb cannot stop it; the "
              "other threads were set free",
              unstopped.unstoppable, stat.name);
    return error_cure(error, USE_NATIVE);
}

/* Waits for the result of `token` or, if that is 0, for a stop. gdb blocks until every thread has
 * stopped, so /proc is polled meanwhile. MI_WOKEN, with an error, if a thread cannot stop. */
static enum mi_status await(struct session *session, mi_token token, int64_t interval,
                            struct error *error)
{
    int64_t start = clock_now();
    for (;;) {
        int64_t deadline = clock_now() + interval;
        enum mi_status status = MI_OK;
        if (token)
            status = mi_wait(session->gdb, token, deadline, NULL);
        else if (!session->events.stopped && !session->events.ended)
            status = mi_pump(session->gdb, deadline, -1);
        if (status != MI_TIMEOUT)
            return status;

        int64_t waited = clock_now() - start;
        if (!check_stop_progress(session, waited, error))
            return MI_WOKEN;
        if (waited > session_answer_limit(session))
            return MI_TIMEOUT;
    }
}

static enum gdb_status conclude_wait(struct session *session, enum mi_status status,
                                     struct error *error)
{
    if (status == MI_WOKEN)
        return session_abort(session, error);
    return status == MI_OK ? GDB_OK : session_fail(session, status, error);
}

enum gdb_status session_await_answer(struct session *session, mi_token token, struct error *error)
{
    return conclude_wait(session, await(session, token, POLL_INTERVAL, error), error);
}

enum gdb_status session_await_stop(struct session *session, int64_t interval, struct error *error)
{
    enum gdb_status status = conclude_wait(session, await(session, 0, interval, error), error);
    if (status != GDB_OK)
        return status;
    /* gdb also reports an exit when it detaches because it was told to quit. */
    if (session->events.ended && !target_is_gone(session)) {
        error_set(error, "gdb has quit; the target runs on");
        return session_abort(session, error);
    }
    if (session->events.ended) {
        session_note_detached(session);
        return GDB_TARGET_ENDED;
    }
    return GDB_OK;
}

static enum gdb_status explain_refusal(struct session *session, struct error *error)
{
    char detail[256];
    snprintf(detail, sizeof detail, "gdb says: %s", mi_message(session->gdb));
    enum gdb_status status = session_abort(session, error);
    access_explain(session->config.pid, detail, error);
    return status;
}

/* An exiting process may lose its main thread first, so this allows it a moment to end. */
static bool outlives_main_thread(const struct session *session)
{
    int64_t deadline = clock_now() + 200 * MILLISECOND;
    while (process_live_thread(session->config.pid) != session->config.pid &&
           !target_is_gone(session)) {
        if (clock_now() >= deadline)
            return true;
        clock_sleep(2 * MILLISECOND);
    }
    return false;
}

void session_warn_of_workers(struct session *session)
{
    pid_t worker = session->warned_of_workers ? 0 : process_find_kernel_worker(session->config.pid);
    if (!worker)
        return;
    session->warned_of_workers = true;
    message("warning: thread %d is a worker of the kernel's, such as io_uring's; gdb will stop it, "
            "which can fail its request with EINTR. --engine native does not",
            worker);
}

static enum gdb_status attach(struct session *session, struct error *error)
{
    if (outlives_main_thread(session)) {
        error_set(error,
                  "the main thread of %d has exited, and gdb cannot attach to such a process",
                  session->config.pid);
        error_cure(error, USE_NATIVE);
        return GDB_FAILED;
    }
    if (target_is_gone(session))
        return GDB_TARGET_ENDED;
    if (!session_check_not_frozen(session, error))
        return GDB_FAILED;
    enum gdb_status ready = session_update_modules(session, error);
    if (ready != GDB_OK)
        return ready;

    session_warn_of_workers(session);
    session->user_stopped = sigstop_in_effect(session->config.pid);
    session->resumed = session->signalled_late = false;
    session->attached = true;
    watchdog_arm(session->watchdog, mi_pid(session->gdb), session->user_stopped);
    events_reset(&session->events);
    session->pause_start = clock_now();

    enum mi_status status =
        await(session, mi_send(session->gdb, "-target-attach %d", session->config.pid),
              POLL_INTERVAL, error);
    if (status == MI_ERROR) {
        session->attached = session->events.thread_count > 0;
        return explain_refusal(session, error);
    }
    return status == MI_OK ? session_await_stop(session, POLL_INTERVAL, error)
                           : conclude_wait(session, status, error);
}

/* A SIGSTOP to a thread that gdb does not trace would leave the process stopped. And ours would
 * merge with one that is already pending, and hide who sent that. */
bool session_ask_to_stop(struct session *session, pid_t tid)
{
    struct task_status thread;
    if (!task_read_status(tid, &thread) || thread.process != session->config.pid || !thread.tracer)
        return false;
    if (signals_have(thread.pending, SIGSTOP))
        return true;
    session->asked_to_stop = send_stop(session, tid) ? tid : 0;
    return session->asked_to_stop != 0;
}

enum gdb_status session_pause(struct session *session, pid_t tid, struct error *error)
{
    if (!session->attached)
        return attach(session, error);
    /* gdb may have stopped already, for a signal. If it has failed, the wait below says so. */
    mi_ignore(mi_pump(session->gdb, 0, -1));
    if (!session->pause_start)
        session->pause_start = clock_now();
    if (!session->events.stopped && !session->events.ended && !session_ask_to_stop(session, tid))
        session_ask_to_stop(session, process_live_thread(session->config.pid));
    return session_await_stop(session, POLL_INTERVAL, error);
}

enum mi_status session_learn_thread_ids(struct session *session)
{
    bool all_known = true;
    for (size_t i = 0; i < session->events.thread_count; i++)
        all_known &= session->events.threads[i].tid != 0;
    if (all_known)
        return MI_OK;
    struct mi_record *answer = NULL;
    enum mi_status status =
        mi_call(session->gdb, clock_now() + session_answer_limit(session), &answer, "-thread-info");
    if (status == MI_OK)
        events_learn_ids(&session->events, answer);
    mi_record_free(answer);
    return status;
}
