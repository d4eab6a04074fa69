#include "engine/trace/sampled_thread.h"

#include <string.h>

#include "collect/amendments.h"
#include "engine/trace/process_table.h"

/* A thread can be woken when it is about to sleep, but is still on the CPU. */
static const int64_t EARLY_WAKING = 50 * MICROSECOND;
/* A running thread gets a clock sample within this time. */
static const int64_t CLOCK_GAP = 2500 * MICROSECOND;
static const int64_t ADD_INTERVAL = 200 * MILLISECOND;

static void enter(struct sampled_thread *thread, enum thread_phase phase, int64_t time)
{
    thread->phase = phase;
    thread->since = time;
}

static void account_running(struct sampled_thread *thread, int64_t end)
{
    time_account_add_span(&thread->account, &(struct span){.kind = SPAN_RUNNING, .end = end});
}

static bool proc_stack_holds(const struct off_cpu *wait, int64_t end)
{
    return wait->from_proc.stack && wait->from_proc_at <= end;
}

struct sleeper trace_thread_sleeper(const struct sampled_thread *thread)
{
    return (struct sleeper){.collector = thread->account.accounting->collector,
                            .target = thread->process->target,
                            .tid = thread->tid,
                            .state = thread->wait.object.state,
                            .alone = thread->process->thread_count == 1,
                            .call = &thread->wait.object.call};
}

static struct activity wait_place(const struct sampled_thread *thread, int64_t end)
{
    const struct off_cpu *wait = &thread->wait;
    /* Among short waits, /proc reads would favour the longer ones, and so bias the estimates. */
    bool fair = end - thread->since >= MEDIUM_WAIT || thread->phase == PHASE_UNKNOWN;
    if (fair && proc_stack_holds(wait, end))
        return wait->from_proc;
    return wait->sampled.stack ? wait->sampled : (struct activity){.state = STATE_SLEEPING};
}

static struct activity wait_activity(const struct sampled_thread *thread, int64_t end)
{
    const struct wait_object *object = &thread->wait.object;
    struct activity activity = wait_place(thread, end);
    if (!object->is_known || !activity.stack || state_is_ready(activity.state))
        return activity;
    activity.wait = object->wait;
    activity.syscall =
        collector_syscall(thread->account.accounting->collector, object->known.number);
    return activity;
}

/* The thread has slept until `time`. If a long wait's peer has changed, its run ends there. */
static void confirm_object(struct sampled_thread *thread, int64_t time)
{
    struct wait_object *object = &thread->wait.object;
    if (!object->read_at || object->read_at > time)
        return;
    struct activity before = wait_activity(thread, time);
    if (object->is_known && before.stack && object->read_at - thread->since >= LONG_WAIT &&
        memcmp(&object->wait, &object->unconfirmed, sizeof object->wait) != 0) {
        time_account_add_run(&thread->account, object->read_at, &before);
        thread->wait.partly_added = true;
    }
    object->wait = object->unconfirmed;
    object->is_known = true;
    object->read_at = 0;
}

/* For a wait that has ended. */
static void end_fault(struct sampled_thread *thread)
{
    if (!thread->fault.ring.control)
        return;
    struct sleeper sleeper = trace_thread_sleeper(thread);
    struct wait *wait = &thread->wait.object.wait;
    frame_id file = fault_watch_take(&thread->fault, &sleeper);
    thread->fault.armed = false;
    if (!file || wait->kind != WAIT_PAGE_FAULT)
        return;
    wait->object = file;
    if (thread->wait.partly_added)
        collector_amend_fault(sleeper.collector, thread->account.thread, thread->fault.since, file);
}

static void account_wait(struct sampled_thread *thread, int64_t end, bool goes_on)
{
    const struct off_cpu *wait = &thread->wait;
    confirm_object(thread, end);
    if (!goes_on)
        end_fault(thread);
    struct span span = {.kind = SPAN_PREEMPTED,
                        .length = end - thread->since,
                        .activity = wait_activity(thread, end)};
    if (thread->phase == PHASE_ASLEEP || wait->woken_at || proc_stack_holds(wait, end)) {
        span.kind = SPAN_ASLEEP;
        span.end = wait->woken_at ? clock_earlier(wait->woken_at, end) : end;
        span.waker_name = wait->waker.name;
        span.activity.waker = wait->waker.stack ? wait->waker.stack : wait->waker.name;
        struct collector *collector = thread->account.accounting->collector;
        if (wait->partly_added && span.activity.waker)
            collector_amend_waker(collector, thread->account.thread,
                                  (thread->since - collector->origin) / MICROSECOND,
                                  span.activity.waker);
        time_account_add_span(&thread->account, &span);
        span.kind = SPAN_WOKEN;
    }
    span.end = end;
    span.activity.state = STATE_RUNNABLE;
    span.activity.wait = (struct wait){0};
    span.activity.syscall = 0;
    time_account_add_span(&thread->account, &span);
}

static bool is_unknown(const struct sampled_thread *thread, int64_t time)
{
    return thread->phase == PHASE_UNKNOWN && !thread->wait.woken_at &&
           !proc_stack_holds(&thread->wait, time);
}

static void account_phase(struct sampled_thread *thread, int64_t end, bool goes_on)
{
    if (thread->phase == PHASE_RUNNING)
        account_running(thread, end);
    else if (thread->phase == PHASE_OFF_PERIOD && thread->wait.from_proc.stack)
        time_account_add_estimate(&thread->account, end, &thread->wait.from_proc);
    else if (thread->phase == PHASE_OFF_PERIOD)
        time_account_extrapolate(&thread->account, end);
    else if (is_unknown(thread, end) && !thread->duty_cycled)
        time_account_add_run(&thread->account, end,
                             &(struct activity){.stack = thread->account.accounting->unsampled});
    else
        account_wait(thread, end, goes_on);
}

static void account_until(struct sampled_thread *thread, int64_t end)
{
    account_phase(thread, end, false);
}

void trace_thread_on_cpu(struct sampled_thread *thread, int64_t time)
{
    if (thread->phase == PHASE_RUNNING)
        return;
    account_until(thread, time);
    struct collector *collector = thread->account.accounting->collector;
    if (thread->wait.object.wait.peer)
        collector_note_waking(collector, thread->account.thread,
                              (time - collector->origin) / MICROSECOND);
    thread->wait = (struct off_cpu){0};
    enter(thread, PHASE_RUNNING, time);
}

void trace_thread_off_cpu(struct sampled_thread *thread, int64_t time, bool preempted)
{
    if (thread->phase == PHASE_PREEMPTED || thread->phase == PHASE_ASLEEP)
        return;
    struct off_cpu *wait = &thread->wait;
    /* Copying its stack kept it on the CPU, when it would have been asleep. */
    if (!preempted && wait->sampled_at)
        time = clock_earlier(time, wait->sampled_at > thread->account.end ? wait->sampled_at
                                                                          : thread->account.end);
    account_running(thread, time);
    wait->from_proc.stack = 0;
    wait->from_proc_at = 0;
    wait->object = (struct wait_object){0};
    if (preempted || wait->woken_at < time - EARLY_WAKING) {
        wait->woken_at = 0;
        wait->waker = (struct waker){0};
    }
    enter(thread, preempted ? PHASE_PREEMPTED : PHASE_ASLEEP, time);
}

void trace_thread_woken(struct sampled_thread *thread, int64_t time, struct waker waker)
{
    struct off_cpu *wait = &thread->wait;
    if (thread->phase == PHASE_PREEMPTED)
        return;
    /* One wake-up can make two records, in either order, of which one has the waker's stack. */
    bool repeated = thread->phase == PHASE_ASLEEP
                        ? wait->woken_at > thread->since
                        : time - wait->woken_at < EARLY_WAKING && waker.name == wait->waker.name;
    if (!repeated)
        wait->woken_at = time;
    if (!repeated || waker.stack)
        wait->waker = waker;
}

void trace_thread_seen_running(struct sampled_thread *thread, int64_t time,
                               const struct activity *activity)
{
    thread->seen_running_at = time;
    if (thread->duty_cycled) {
        if (activity->stack)
            time_account_observe_running(&thread->account, activity);
        return;
    }
    if (thread->phase == PHASE_UNKNOWN) {
        thread->wait = (struct off_cpu){0};
        thread->phase = PHASE_RUNNING;
    }
    if (thread->phase != PHASE_RUNNING)
        return;
    if (activity->stack)
        time_account_observe_running(&thread->account, activity);
    account_running(thread, time);
}

bool trace_thread_needs_proc_stack(const struct sampled_thread *thread, int64_t now)
{
    const struct off_cpu *wait = &thread->wait;
    if (!thread->account.wanted || thread->duty_cycled || wait->from_proc.stack ||
        wait->woken_at > thread->since)
        return false;
    /* A read that failed is retried with exponential backoff. */
    if (wait->from_proc_at && now - wait->from_proc_at < wait->from_proc_at - thread->since)
        return false;
    if (thread->phase != PHASE_ASLEEP)
        return thread->phase == PHASE_UNKNOWN;
    return now - thread->since >= PROC_READ_DELAY && (!wait->sampled.stack || wait->sampled_cut);
}

void trace_thread_end_on_period(struct sampled_thread *thread, int64_t time)
{
    if (is_unknown(thread, time) && time - thread->seen_running_at < CLOCK_GAP)
        thread->phase = PHASE_RUNNING;
    bool slept_throughout = thread->phase == PHASE_UNKNOWN && !thread->wait.woken_at &&
                            proc_stack_holds(&thread->wait, time);
    account_until(thread, time);
    if (!slept_throughout)
        thread->wait.from_proc.stack = 0;
    enter(thread, PHASE_OFF_PERIOD, time);
}

void trace_thread_begin_on_period(struct sampled_thread *thread, int64_t time)
{
    account_until(thread, time);
    time_account_reset_pattern(&thread->account);
    thread->wait = (struct off_cpu){0};
    enter(thread, PHASE_UNKNOWN, time);
}

void trace_thread_advance(struct sampled_thread *thread, int64_t horizon)
{
    if (thread->duty_cycled)
        return;
    if (thread->phase == PHASE_RUNNING) {
        account_running(thread, horizon);
        return;
    }
    confirm_object(thread, horizon);
    int64_t unaccounted = horizon - thread->account.end;
    if (unaccounted < ADD_INTERVAL || unaccounted < thread->account.accounting->slice ||
        thread->phase == PHASE_PREEMPTED || thread->wait.woken_at)
        return;
    struct activity activity = wait_activity(thread, horizon);
    if (activity.stack) {
        time_account_add_run(&thread->account, horizon, &activity);
        thread->wait.partly_added = true;
    }
}

/* It goes on to the horizon, since a wait is judged by its length so far. */
void trace_thread_hand_over(struct sampled_thread *thread, int64_t time, int64_t horizon)
{
    if (thread->account.end < time) {
        account_phase(thread, horizon, true);
        thread->wait.partly_added |= thread->phase != PHASE_RUNNING;
    }
    if (thread->account.start < time)
        time_account_flush(&thread->account);
}

void trace_thread_flush(struct sampled_thread *thread, int64_t time)
{
    account_until(thread, time);
    time_account_flush(&thread->account);
    thread->wait = (struct off_cpu){0};
    enter(thread, PHASE_UNKNOWN, time);
}
