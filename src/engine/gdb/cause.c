#include "engine/gdb/cause.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "engine/gdb/stops.h"
#include "target/thread.h"

/* Asking gdb takes long. If the thread that we signalled has stopped, and our signal is no longer
 * waiting for it, then that was the one. */
static bool took_our_stop(const struct session *session)
{
    return session->asked_to_stop &&
           events_signalled_tid(&session->events) == session->asked_to_stop &&
           !stops_pending_for(session->pid, session->asked_to_stop);
}

/* Asks for the number of the process that sent the SIGSTOP, if it went to one thread (SI_TKILL) or
 * came with the attach (SI_KERNEL); else -1. */
void cause_inquire(struct session *session)
{
    if (strcmp(session->events.signal, "SIGSTOP") != 0 || session->sender_query ||
        session->stop_is_ours)
        return;
    if (took_our_stop(session)) {
        session->stop_is_ours = true;
        return;
    }
    session->sender_query =
        mi_send(session->gdb,
                "-data-evaluate-expression --thread %" PRId64 " \"$_siginfo.si_code == %d || "
                "$_siginfo.si_code == %d ? $_siginfo._sifields._kill.si_pid : -1\"",
                session->events.signalled_thread, SI_TKILL, SI_KERNEL);
    mi_flush(session->gdb);
}

enum stop_cause cause_of_stop(struct session *session)
{
    const char *name = session->events.signal;
    if (strcmp(name, "SIGTRAP") == 0)
        return STOP_TRAP;
    if (strcmp(name, "SIGTSTP") == 0 || strcmp(name, "SIGTTIN") == 0 ||
        strcmp(name, "SIGTTOU") == 0)
        return STOP_JOB_CONTROL;
    if (!session->sender_query)
        return STOP_OURS;

    /* In doubt it is ours: better to lose a user's stop than to make one. From outside the
     * target's PID namespace, the sender reads as 0. */
    int64_t sender = 0;
    struct mi_record *answer = NULL;
    enum mi_status status =
        mi_wait(session->gdb, session->sender_query, clock_now() + ANSWER_LIMIT, &answer);
    if (status == MI_OK)
        mi_int64(mi_find(answer->results, "value"), &sender);
    mi_record_free(answer);
    session->sender_query = 0;
    /* A thread that joins a stop which began just before the attach has no signal in hand. */
    if (status == MI_ERROR && strstr(mi_message(session->gdb), "Unable to read siginfo") &&
        !stops_pending(session->pid))
        session->was_stopped = true;

    struct task_status target;
    bool from_gdb = sender > 0 && sender != getpid() && task_read_status(session->pid, &target) &&
                    sender == target.tracer;
    if (from_gdb && !session->stops_astray && events_signalled_tid(&session->events) &&
        !session->events.called_exec)
        return STOP_SUBSTITUTED;
    return sender != 0 && sender != getpid() && !from_gdb ? STOP_JOB_CONTROL : STOP_OURS;
}
