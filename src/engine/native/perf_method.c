/* Gets registers from one-shot perf samples. An open event makes each switch of its thread dearer,
 * so it stays open between rounds only on a thread that keeps its CPU. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/native/call_site.h"
#include "engine/native/method.h"
#include "engine/native/outer_stack.h"
#include "engine/native/syscalls.h"

/* A sample of a thread that is on a CPU comes within this time. */
#define PROMPT (10 * MICROSECOND)
/* Polling that long spares the thread's CPU the work of waking wallprof. */
#define WATCH_SPAN (50 * MICROSECOND)
/* Longer than the runs that end before a sample can be asked for. */
#define LATER_RUN_SPAN (200 * MICROSECOND)

enum {
    /* Enough for the reach to grow to its longest. */
    MOST_RETRIES = 8,
    /* These can stay armed for the whole recording, and each locks 68 KiB. */
    MOST_ARMED_SLEEPERS = 64
};

struct perf_method {
    struct method method;
    /* The first event that opens, and the last that closes, make the kernel patch its own code. */
    struct oneshot anchor;
    uint64_t spare[RECORD_SIZE_LIMIT / sizeof(uint64_t)];
    struct pollfd *watched;
    size_t watched_capacity;
    uint64_t random;
    unsigned armed_sleepers;
    uint64_t failures; /* samples for which no event could be had */
    int failure;       /* the errno of the last */
};

static struct perf_method *own(const struct sampler *sampler)
{
    return (struct perf_method *)sampler->method;
}

static void close_event(struct sampler *sampler, struct watched_thread *thread)
{
    own(sampler)->armed_sleepers -= thread->perf.purpose == FOR_SLEEPER;
    thread->perf.purpose = FOR_RUNNER;
    oneshot_close(&thread->perf.event);
}

static bool arm(struct sampler *sampler, struct watched_thread *thread, enum sample_purpose purpose,
                uint64_t delay)
{
    struct perf_state *state = &thread->perf;
    state->purpose = purpose;
    own(sampler)->armed_sleepers += purpose == FOR_SLEEPER;
    state->counts = thread->mark.counts;
    thread->asked_generation = space_generation(sampler->collector->space);
    outer_stack_prepare(thread);
    if ((oneshot_is_open(&state->event) || oneshot_open(&state->event, thread->files.tid)) &&
        oneshot_arm(&state->event, delay))
        return true;
    int reason = errno;
    close_event(sampler, thread);
    errno = reason;
    return false;
}

static void ask(struct sampler *sampler, struct watched_thread *thread)
{
    struct perf_state *state = &thread->perf;
    if (state->event.armed)
        return;
    /* A thread that has left its CPU may be queueing, and only a new event shows just where. */
    state->steady = state->counts.turns && state->counts.turns == thread->mark.counts.turns;
    if (!state->steady)
        close_event(sampler, thread);
    if (arm(sampler, thread, FOR_RUNNER, 0)) {
        while (state->steady && !oneshot_has_fired(&state->event) &&
               clock_now() < state->event.armed_at + WATCH_SPAN)
            continue;
    } else if (errno != ESRCH) {
        own(sampler)->failures++;
        own(sampler)->failure = errno;
        watched_thread_pay_as(sampler, thread, FRAME_NAME_UNSAMPLED);
    }
}

/* The registers come when it wakes, and serve its later waits in the same place. */
static bool see_sleeper(struct sampler *sampler, struct watched_thread *thread,
                        bool lacks_registers)
{
    close_event(sampler, thread);
    if (lacks_registers && own(sampler)->armed_sleepers < MOST_ARMED_SLEEPERS)
        arm(sampler, thread, FOR_SLEEPER, 0);
    return false;
}

enum arrival {
    ON_CPU,
    AFTER_QUEUEING,
    AFTER_SLEEP,
};

/* Tells what the thread did between being seen to run and its sample. */
static enum arrival arrival_of(struct sampler *sampler, struct watched_thread *thread, int64_t time)
{
    const struct perf_state *state = &thread->perf;
    int64_t delay = time - state->event.armed_at;
    struct task_mark now = {0};
    if (state->purpose != FOR_RUNNER)
        return state->purpose == FOR_SLEEPER ? AFTER_QUEUEING : ON_CPU;
    if (delay < PROMPT || !task_read_mark(&sampler->folder, &thread->files, &now) ||
        now.counts.turns == state->counts.turns)
        return ON_CPU;
    return (int64_t)(now.counts.queued - state->counts.queued) >= delay - PROMPT ? AFTER_QUEUEING
                                                                                 : AFTER_SLEEP;
}

/* Returns 0 if another sample is needed. */
static stack_id stack_of(struct sampler *sampler, struct watched_thread *thread,
                         const struct snapshot *snapshot)
{
    bool final = outer_stack_unwind(sampler, thread, snapshot);
    if (!final && thread->perf.retries++ < MOST_RETRIES)
        return 0;
    return watched_thread_intern_answer(sampler, thread);
}

/* Returns false if the thread must be looked at again. */
static bool take_from_sample(struct sampler *sampler, struct watched_thread *thread,
                             const struct oneshot_sample *sample, enum arrival arrival)
{
    struct snapshot snapshot = {.reach = LONGEST_REACH};
    user_stack_unpack(&sample->stack, &snapshot.registers, &snapshot.stack);
    struct activity activity = thread->activity;
    if (!(activity.stack = stack_of(sampler, thread, &snapshot)))
        return false;
    struct thread_syscall call = {.number = SYSCALL_NONE,
                                  .sp = snapshot.registers.values[architecture.sp],
                                  .pc = snapshot.registers.pc};
    if (thread->perf.purpose == FOR_SLEEPER && call.pc == thread->call.pc &&
        call.sp == thread->call.sp)
        watched_thread_keep_registers(thread, &snapshot.registers, &activity);
    if (thread->owed.weight == 0)
        return true;

    if (sample->in_kernel)
        call_site_read(thread->files.tid, &snapshot.registers, &call);
    /* Its wait was over, but it had no CPU to return on. */
    bool woken = arrival == AFTER_QUEUEING && syscall_is_wait(&call);
    thread->activity =
        (struct activity){.stack = activity.stack, .state = woken ? STATE_RUNNABLE : STATE_RUNNING};
    watched_thread_note_call(sampler, thread, &call);
    thread->settled = thread->writing = false;
    thread->turns_asleep = 0;
    watched_thread_pay(sampler, thread);
    return true;
}

static bool harvest(struct sampler *sampler, struct watched_thread *thread)
{
    struct perf_method *self = own(sampler);
    struct perf_state *state = &thread->perf;
    struct oneshot_sample sample;
    if (!oneshot_take(&state->event, self->spare, &sample))
        return false;
    enum arrival arrival = arrival_of(sampler, thread, sample.time);
    /* The stack of its waking would put all short runs in the wait. */
    if (arrival == AFTER_SLEEP && thread->owed.weight > 0) {
        double delay = PROMPT + random_fraction(&self->random) * LATER_RUN_SPAN;
        return !arm(sampler, thread, FOR_LATER_RUN, (uint64_t)delay);
    }
    bool again = false;
    if (sample.stack.registers)
        again = !take_from_sample(sampler, thread, &sample, arrival);
    else /* it is ending, or has become a 32-bit program */
        thread->owed.weight = 0;
    if (!state->steady || state->purpose != FOR_RUNNER || arrival != ON_CPU)
        close_event(sampler, thread);
    return again;
}

static void forget(struct sampler *sampler, struct watched_thread *thread)
{
    close_event(sampler, thread);
    outer_stack_free(thread);
}

static bool await_samples(struct sampler *sampler, struct watched_thread *threads, size_t count,
                          int64_t deadline, int wake_fd)
{
    struct perf_method *self = own(sampler);
    size_t watching = 0;
    struct pollfd entry = {.fd = wake_fd, .events = POLLIN};
    ARRAY_PUSH(self->watched, watching, self->watched_capacity, entry);
    for (size_t i = 0; i < count; i++) {
        entry.fd = threads[i].perf.event.ring.fd;
        if (threads[i].perf.event.armed)
            ARRAY_PUSH(self->watched, watching, self->watched_capacity, entry);
    }
    if (!clock_poll(deadline, self->watched, watching))
        return false;
    /* An event ends with its thread, whose id an exec can give to another. */
    const struct pollfd *result = self->watched + 1;
    for (size_t i = 0; i < count; i++) {
        struct oneshot *event = &threads[i].perf.event;
        if (event->armed && (result++->revents & (POLLHUP | POLLERR)) && !oneshot_has_fired(event))
            close_event(sampler, &threads[i]);
    }
    return !self->watched[0].revents;
}

static void add_notes(struct sampler *sampler)
{
    const struct perf_method *self = own(sampler);
    if (self->failures > 0)
        profile_note(sampler->collector->profile,
                     "%" PRIu64 " sample%s of running threads show%s as " FRAME_NAME_UNSAMPLED
                     ": no perf event could be had (%s); each takes a descriptor (ulimit -n) and "
                     "68 KiB of locked memory (ulimit -l)",
                     self->failures, text_plural(self->failures), self->failures == 1 ? "s" : "",
                     strerror(self->failure));
}

static void destroy(struct sampler *sampler)
{
    struct perf_method *self = own(sampler);
    oneshot_close(&self->anchor);
    free(self->watched);
    free(self);
}

static const struct method_ops ops = {
    .name = "perf samples of running threads, with no stops",
    .ask = ask,
    .see_sleeper = see_sleeper,
    .harvest = harvest,
    .forget = forget,
    .wait = await_samples,
    .add_notes = add_notes,
    .destroy = destroy,
};

struct method *perf_method_open(pid_t tid)
{
    struct perf_method *self = must_calloc(1, sizeof *self);
    self->method.ops = &ops;
    self->random = (uint64_t)clock_now();
    struct oneshot trial = {0};
    bool allowed = oneshot_open(&self->anchor, 0) && (oneshot_open(&trial, tid) || errno == ESRCH);
    oneshot_close(&trial);
    if (allowed)
        return &self->method;
    oneshot_close(&self->anchor);
    free(self);
    return NULL;
}
