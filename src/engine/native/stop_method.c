/* Gets registers by stopping a thread, unless that is known to do harm. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/syscalls.h"
#include "engine/native/method.h"
#include "target/access.h"

/* While wallprof waits this long, the helper can have its CPU rather than the target's. */
#define REPLY_SPAN (300 * MICROSECOND)

#define HOW_TO_AVOID "as root or with CAP_PERFMON, --engine native stops nothing"

enum {
    /* In a round. On a busy machine, most running threads are waiting for a CPU. */
    MOST_VAIN_WATCHES = 2
};

struct stop_method {
    struct method method;
    struct stop_helper *helper;
    unsigned vain_watches; /* this round: stops that were watched, and did not land */
    uint64_t stops;
    uint64_t refusals;   /* stops that the kernel did not allow */
    uint64_t cut_calls;  /* that a stop may have spoilt */
    uint64_t left_alone; /* threads */
};

static struct stop_method *own(const struct sampler *sampler)
{
    return (struct stop_method *)sampler->method;
}

static bool has_siblings(const struct sampler *sampler)
{
    return task_folder_count(&sampler->folder) > 1;
}

static void leave_alone(struct sampler *sampler, struct watched_thread *thread)
{
    own(sampler)->left_alone += !thread->stop.left_alone;
    thread->stop.left_alone = true;
    watched_thread_pay_as(sampler, thread, FRAME_NAME_UNSAMPLED);
}

static void ask(struct sampler *sampler, struct watched_thread *thread)
{
    struct stop_method *self = own(sampler);
    struct stop_state *state = &thread->stop;
    if (state->reply)
        return;
    thread->asked_asleep = thread->activity.state != STATE_RUNNING;
    if (thread->activity.state != STATE_STOPPED &&
        stop_risk_is_high(&state->risk, sampler->target->pid, thread->files.tid,
                          has_siblings(sampler))) {
        leave_alone(sampler, thread);
        return;
    }
    thread->asked_generation = address_space_generation(sampler->target->space);
    struct stop_request request = {
        .pid = sampler->target->pid,
        .tid = thread->files.tid,
        .asleep = thread->asked_asleep,
        .watch = self->vain_watches < MOST_VAIN_WATCHES,
        .has_breakable_wait = state->risk.has_breakable_wait,
        .has_resumed_wait = state->risk.has_resumed_wait,
        .turns = thread->mark.counts.turns,
        .sp = thread->call.sp,
        .reach = thread->reach,
        .cgo = thread->cgo,
    };
    state->reply = stop_helper_ask(self->helper, &request);
    int64_t deadline = clock_now() + REPLY_SPAN;
    while (request.watch && state->reply->phase == STOP_PENDING &&
           stop_helper_wait(self->helper, deadline, -1))
        continue;
    self->vain_watches += state->reply->phase == STOP_PENDING;
}

static bool see_sleeper(struct sampler *sampler, struct watched_thread *thread,
                        bool lacks_registers)
{
    pid_t tid = thread->files.tid;
    struct stop_risk *risk = &thread->stop.risk;
    enum thread_state state = thread->activity.state;
    stop_risk_note_sleep(risk, tid, &thread->call);
    /* A stop that is under way will bring the registers. */
    return lacks_registers && state != STATE_DISK &&
           (thread->stop.reply || state == STATE_STOPPED ||
            (stop_risk_spares_sleeper(tid, &thread->call) &&
             !stop_risk_is_high(risk, sampler->target->pid, tid, has_siblings(sampler))));
}

static enum thread_state state_in_stop(const struct stop_findings *stop)
{
    if (stop->job_stopped)
        return STATE_STOPPED;
    if (stop->outcome == CALL_RESTARTS || stop->outcome == CALL_BROKEN)
        return STATE_SLEEPING;
    /* Its wait was over, but it had no CPU to return on. */
    if (stop->late && stop->outcome == CALL_RETURNED && syscall_is_wait(&stop->call))
        return STATE_RUNNABLE;
    return STATE_RUNNING;
}

/* Returns false if the thread must be looked at again. */
static bool take_from_stop(struct sampler *sampler, struct watched_thread *thread,
                           const struct stop_reply *reply)
{
    const struct stop_findings *stop = &reply->findings;
    stack_id stack = 0;
    if (!watched_thread_unwind(sampler, thread, &reply->snapshot) ||
        !(stack = watched_thread_intern_answer(sampler, thread)))
        return false;
    struct activity *activity = &thread->activity;
    activity->stack = stack;
    bool as_seen = thread->asked_asleep && stop->call.pc == thread->call.pc &&
                   stop->call.sp == thread->call.sp;
    if (!as_seen) {
        if (activity->state != STATE_DISK)
            activity->state = state_in_stop(stop);
        activity->kernel = 0;
        watched_thread_note_call(sampler, thread, &stop->call);
    }
    if (!state_is_ready(activity->state))
        watched_thread_keep_registers(thread, &reply->snapshot.registers, activity);
    thread->settled = thread->writing = false;
    thread->turns_asleep = 0;
    thread->stop.woken_turns = as_seen && state_in_stop(stop) == STATE_SLEEPING ? stop->turns : 0;
    watched_thread_pay(sampler, thread);
    return true;
}

static void forget(struct sampler *sampler, struct watched_thread *thread)
{
    if (thread->stop.reply)
        stop_helper_free_reply(own(sampler)->helper, thread->stop.reply);
    thread->stop.reply = NULL;
}

static bool is_leaving(const struct sampler *sampler, const struct watched_thread *thread)
{
    struct thread_stat stat;
    return !thread_read_stat(sampler->target->pid, thread->files.tid, &stat) || stat.exiting;
}

static bool harvest(struct sampler *sampler, struct watched_thread *thread)
{
    struct stop_method *self = own(sampler);
    const struct stop_reply *reply = thread->stop.reply;
    if (!reply || reply->phase == STOP_PENDING)
        return false;
    bool again = reply->phase == STOP_MOVED;
    if (reply->phase == STOP_TAKEN) {
        self->stops++;
        self->cut_calls += stop_risk_note_stop(&thread->stop.risk, thread->files.tid,
                                               &reply->findings, has_siblings(sampler));
        collector_pause(sampler->collector, reply->findings.pause);
        again = thread->owed.weight > 0 && !take_from_stop(sampler, thread, reply);
    } else if (reply->phase == STOP_REFUSED && thread->owed.weight > 0 &&
               !is_leaving(sampler, thread)) {
        self->refusals++;
        watched_thread_pay_as(sampler, thread, FRAME_NAME_CUT);
    } else if (reply->phase == STOP_QUEUED && thread->owed.weight > 0) {
        thread->activity.state = STATE_RUNNABLE;
        leave_alone(sampler, thread);
    } else if (!again) {
        watched_thread_drop_owed(thread);
    }
    forget(sampler, thread);
    return again;
}

static bool await_replies(struct sampler *sampler, struct watched_thread *threads, size_t count,
                          int64_t deadline, int wake_fd)
{
    (void)threads, (void)count;
    return stop_helper_wait(own(sampler)->helper, deadline, wake_fd);
}

static bool check(struct sampler *sampler, struct error *error)
{
    struct stop_method *self = own(sampler);
    self->vain_watches = 0;
    if (self->helper->fd < 0)
        return error_set(error, "the process that stops threads has ended; the target runs on");
    return self->stops > 0 || self->refusals == 0 ||
           access_explain(sampler->target->pid, "the kernel refused to stop a thread", error);
}

static void add_notes(struct sampler *sampler)
{
    struct stop_method *self = own(sampler);
    struct collector *collector = sampler->collector;
    if (self->refusals > 0 && self->stops > 0)
        collector_note(collector,
                       "%" PRIu64 " sample%s had no stack: the kernel refused to stop the thread, "
                       "as it does while another tracer holds it",
                       self->refusals, text_plural(self->refusals));
    if (self->cut_calls > 0)
        collector_note(collector,
                       "%" PRIu64
                       " system call%s may have been cut short, or failed with EINTR, by "
                       "a stop; " HOW_TO_AVOID,
                       self->cut_calls, text_plural(self->cut_calls));
    if (self->left_alone > 0)
        collector_note(collector,
                       "some samples of %" PRIu64 " thread%s show as " FRAME_NAME_UNSAMPLED
                       ", since a stop could have spoilt a call; " HOW_TO_AVOID,
                       self->left_alone, text_plural(self->left_alone));
}

static void destroy(struct method *method)
{
    stop_helper_release(((struct stop_method *)method)->helper);
    free(method);
}

static const struct method_ops ops = {
    .name = "ptrace stops of running threads",
    .ask = ask,
    .see_sleeper = see_sleeper,
    .harvest = harvest,
    .forget = forget,
    .wait = await_replies,
    .check = check,
    .add_notes = add_notes,
    .destroy = destroy,
};

struct method *stop_method_open(struct error *error)
{
    struct stop_helper *helper = stop_helper_acquire(error);
    if (!helper)
        return NULL;
    struct stop_method *self = must_malloc(sizeof *self);
    *self = (struct stop_method){.method.ops = &ops, .helper = helper};
    return &self->method;
}
