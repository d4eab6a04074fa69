/* Gets registers from one-shot perf samples. An open event makes each switch of its thread dearer,
 * so it stays open between rounds only on a thread that keeps its CPU. */
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "collect/syscalls.h"
#include "engine/native/call_site.h"
#include "engine/native/method.h"
#include "engine/native/outer_stack.h"

/* A sample of a thread that is on a CPU comes within this time. */
#define PROMPT (10 * MICROSECOND)
/* Polling that long spares the thread's CPU the work of waking wallprof. */
#define WATCH_SPAN (50 * MICROSECOND)
#define LONGEST_LATENCY (200 * MICROSECOND)

enum {
    /* Enough for the reach to grow to its longest. */
    MOST_RETRIES = 8,
    /* These can stay armed for the whole recording. */
    MOST_ARMED_SLEEPERS = 16,
    /* Hundreds of threads can be queueing, and locked memory is often limited to 8 MiB. */
    MOST_LARGE_EVENTS = 48,
    MOST_LARGE_EVENTS_WITHOUT_LIMIT = 1024,
    SMALL_EVENT_SIZE = 8 << 10,
    FEWEST_DESCRIPTORS = 4
};

/* For all targets together, since they share the limits on locked memory and descriptors. */
static struct {
    size_t users, events, descriptors;
    /* The first event that opens, and the last that closes, make the kernel patch its own code. */
    struct oneshot anchor;
    uint64_t spare[RECORD_SIZE_LIMIT / sizeof(uint64_t)];
} shared;

struct perf_method {
    struct method method;
    struct pollfd *watched;
    size_t watched_capacity;
    uint64_t random;
    size_t most_large_events, armed_sleepers;
    uint64_t failures; /* samples for which no event could be had */
    int failure;       /* the errno of the last */
};

static struct perf_method *own(const struct sampler *sampler)
{
    return (struct perf_method *)sampler->method;
}

static void close_event(struct sampler *sampler, struct watched_thread *thread)
{
    struct oneshot *event = &thread->perf.event;
    own(sampler)->armed_sleepers -= thread->perf.purpose == FOR_SLEEPER;
    shared.events -= oneshot_is_open(event);
    shared.descriptors -= oneshot_is_open(event) && event->ring.fd >= 0;
    thread->perf.purpose = FOR_RUNNER;
    oneshot_close(event);
}

static bool open_event(struct perf_method *self, struct watched_thread *thread)
{
    size_t size = shared.events < self->most_large_events ? RECORD_SIZE_LIMIT : SMALL_EVENT_SIZE;
    if (!oneshot_open(&thread->perf.event, thread->files.tid, size))
        return false;
    shared.events++;
    shared.descriptors++;
    return true;
}

static bool arm(struct sampler *sampler, struct watched_thread *thread, enum sample_purpose purpose,
                uint64_t delay)
{
    struct perf_method *self = own(sampler);
    struct perf_state *state = &thread->perf;
    int64_t began = clock_now();
    if (state->event.ring.fd < 0)
        close_event(sampler, thread);
    state->purpose = purpose;
    self->armed_sleepers += purpose == FOR_SLEEPER;
    state->mark = thread->mark;
    thread->asked_generation = address_space_generation(sampler->target->space);
    outer_stack_prepare(thread);
    if (!(oneshot_is_open(&state->event) || open_event(self, thread)) ||
        !oneshot_arm(&state->event, delay)) {
        int reason = errno;
        close_event(sampler, thread);
        errno = reason;
        return false;
    }
    if (purpose == FOR_RUNNER)
        state->latency = state->event.armed_at - began;
    /* Without a descriptor for /proc, a thread would pass for gone. */
    if (shared.descriptors > sampler->folder.most_kept + FEWEST_DESCRIPTORS) {
        oneshot_drop_descriptor(&state->event);
        shared.descriptors--;
    }
    return true;
}

/* Each sample comes some time after the look. So the ends of runs are missed, and as much of their
 * beginnings never gets a sample: one from there makes up for both. */
static bool arm_for_later_run(struct sampler *sampler, struct watched_thread *thread)
{
    double span = (double)clock_earlier(thread->perf.latency, LONGEST_LATENCY);
    close_event(sampler, thread);
    return arm(sampler, thread, FOR_LATER_RUN,
               PROMPT + (uint64_t)(random_fraction(&own(sampler)->random) * span));
}

static void ask(struct sampler *sampler, struct watched_thread *thread)
{
    struct perf_state *state = &thread->perf;
    /* The kernel disables an event a moment after its sample, which can undo the next arming. */
    bool silent = state->event.armed && state->purpose == FOR_RUNNER &&
                  state->mark.hash != thread->mark.hash && !oneshot_has_fired(&state->event);
    if (silent)
        close_event(sampler, thread);
    if (state->event.armed)
        return;
    /* A thread that has left its CPU may be queueing, and only a new event shows just where. */
    state->steady =
        state->mark.counts.turns && state->mark.counts.turns == thread->mark.counts.turns;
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

/* Registers that it lacks come when it wakes, and serve its later waits in the same place. */
static bool see_sleeper(struct sampler *sampler, struct watched_thread *thread,
                        bool lacks_registers)
{
    if (thread->perf.purpose == FOR_LATER_RUN && thread->perf.event.armed)
        return false;
    close_event(sampler, thread);
    if (thread->owed_running > 0)
        arm_for_later_run(sampler, thread);
    else if (lacks_registers && own(sampler)->armed_sleepers < MOST_ARMED_SLEEPERS)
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
        now.counts.turns == state->mark.counts.turns)
        return ON_CPU;
    cpu_share_update(&thread->cpu, now.counts);
    return (int64_t)(now.counts.queued - state->mark.counts.queued) >= delay - PROMPT
               ? AFTER_QUEUEING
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
    if (sample->in_kernel)
        call_site_read(thread->files.tid, &snapshot.registers, &call);
    if (thread->owed.weight == 0) {
        struct activity running = {.stack = activity.stack,
                                   .state = STATE_RUNNING,
                                   .syscall = syscall_intern(sampler->collector, call.number)};
        if (thread->perf.purpose == FOR_LATER_RUN)
            backlog_resolve(&thread->backlog, sampler->collector, thread->index, &running);
        return true;
    }
    /* Its wait was over, but it had no CPU to return on. */
    bool woken = arrival == AFTER_QUEUEING && syscall_is_wait(&call);
    thread->activity =
        (struct activity){.stack = activity.stack, .state = woken ? STATE_RUNNABLE : STATE_RUNNING};
    thread->evidence = arrival == ON_CPU ? EVIDENCE_ON_CPU : EVIDENCE_NONE;
    watched_thread_note_call(sampler, thread, &call);
    thread->settled = thread->writing = false;
    thread->turns_asleep = 0;
    watched_thread_pay(sampler, thread);
    return true;
}

static bool harvest(struct sampler *sampler, struct watched_thread *thread)
{
    struct perf_state *state = &thread->perf;
    struct oneshot_sample sample;
    if (state->purpose == FOR_LATER_RUN && !thread->backlog.count && thread->owed.weight == 0)
        close_event(sampler, thread);
    if (!oneshot_take(&state->event, shared.spare, &sample))
        return false;
    enum arrival arrival = arrival_of(sampler, thread, sample.time);
    /* The stack of its waking would put all short runs in the wait. */
    if (arrival == AFTER_SLEEP && thread->owed.weight > 0)
        return !arm_for_later_run(sampler, thread);
    bool again = false;
    if (sample.stack.registers)
        again = !take_from_sample(sampler, thread, &sample, arrival);
    else /* it is ending, or has become a 32-bit program */
        watched_thread_drop_owed(thread);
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
        if (threads[i].perf.event.armed && entry.fd >= 0)
            ARRAY_PUSH(self->watched, watching, self->watched_capacity, entry);
    }
    if (!clock_poll(deadline, self->watched, watching))
        return false;
    /* An event ends with its thread, whose id an exec can give to another. */
    const struct pollfd *result = self->watched + 1;
    for (size_t i = 0; i < count; i++) {
        struct oneshot *event = &threads[i].perf.event;
        if (event->armed && event->ring.fd >= 0 && (result++->revents & (POLLHUP | POLLERR)) &&
            !oneshot_has_fired(event))
            close_event(sampler, &threads[i]);
    }
    return !self->watched[0].revents;
}

static void add_notes(struct sampler *sampler)
{
    const struct perf_method *self = own(sampler);
    if (self->failures > 0)
        collector_note(sampler->collector,
                       "%" PRIu64 " sample%s of running threads show%s as " FRAME_NAME_UNSAMPLED
                       ": no perf event could be had (%s); each takes up to 68 KiB of locked "
                       "memory, so raise ulimit -l",
                       self->failures, text_plural(self->failures), self->failures == 1 ? "s" : "",
                       strerror(self->failure));
}

static void destroy(struct method *method)
{
    if (--shared.users == 0)
        oneshot_close(&shared.anchor);
    free(((struct perf_method *)method)->watched);
    free(method);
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
    struct task_status us;
    bool unlimited = task_read_status(getpid(), &us) && (us.capabilities >> CAP_IPC_LOCK & 1);
    self->most_large_events = unlimited ? MOST_LARGE_EVENTS_WITHOUT_LIMIT : MOST_LARGE_EVENTS;
    struct oneshot trial = {0};
    bool allowed = (shared.users++ > 0 || oneshot_open(&shared.anchor, 0, SMALL_EVENT_SIZE)) &&
                   (oneshot_open(&trial, tid, RECORD_SIZE_LIMIT) || errno == ESRCH);
    oneshot_close(&trial);
    if (allowed)
        return &self->method;
    destroy(&self->method);
    return NULL;
}
