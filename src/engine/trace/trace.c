#include "engine/trace/trace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "engine/trace/flush.h"
#include "engine/trace/renumber.h"
#include "engine/trace/state.h"
#include "engine/unread_language.h"
#include "target/access.h"

#define FRAME_NAME_LOST "[events lost]"

/* In an off period, the other threads' records are read this often. */
static const int64_t OFF_READ_INTERVAL = 5 * MILLISECOND;

enum {
    MAX_RESTORE_PASSES = 4
};

static size_t count_threads(const struct process_table *processes)
{
    struct tid_list tids = {0};
    size_t count = 0;
    for (size_t i = 0; i < processes->count; i++)
        if (process_list_threads(processes->processes[i]->target->pid, &tids))
            count += tids.count;
    free(tids.ids);
    return count;
}

/* Among several, one that fails is ended and noted, and that is no failure. */
static bool open_process(struct trace_engine *self, struct traced_process *process,
                         struct error *error)
{
    pid_t pid = process->target->pid;
    process->has_events = trace_process_exists(process) &&
                          perf_events_add_process(&self->events, pid, !self->tracing, error);
    if (process->has_events || !trace_process_exists(process))
        return true;
    if (!self->config->has_several)
        return false;
    struct error cause;
    if (process_live_thread(pid))
        collector_refuse(self->collector, access_check(pid, &cause) ? error : &cause);
    return true;
}

static bool open_events(struct trace_engine *self, struct error *error)
{
    struct process_table *processes = &self->table.processes;
    trace_threads_set_sharing(&self->table, false);
    if (!perf_events_open(&self->events, &self->features, count_threads(processes),
                          self->config->wakers, self->table.stacks.kernel.count > 0, error))
        return false;
    for (size_t i = processes->count; i-- > 0;) {
        struct traced_process *process = processes->processes[i];
        if (!open_process(self, process, error))
            return false;
        if (!process->has_events)
            trace_threads_end_process(&self->table, process,
                                      self->horizon ? self->horizon : clock_now());
    }
    return true;
}

static void close_events(struct trace_engine *self)
{
    perf_events_close(&self->events);
    if (self->duty.active)
        duty_cycle_stop(&self->duty, self->horizon);
    self->tracing = self->taking_stacks = false;
}

static void set_taking_stacks(struct trace_engine *self, bool on)
{
    if (self->taking_stacks != on)
        stream_pause(&self->events.stream, CHANNEL_SWITCHES, !on);
    self->taking_stacks = on;
}

/* Begins the recording, or resumes it. */
static bool start_tracing(struct trace_engine *self, struct error *error)
{
    if (!self->events.features && !open_events(self, error))
        return false;
    struct thread_table *table = &self->table;
    stream_skip(&self->events.stream);
    int64_t now = clock_now();
    stream_pause(&self->events.stream, CHANNEL_CLOCK, false);
    set_taking_stacks(self, true);

    if (table->accounting.collector) {
        bool was_detached = !self->must_reopen;
        self->suspended += was_detached && table->count ? now - self->horizon : 0;
        trace_threads_add_gap(table, self->horizon, now,
                              was_detached ? NULL : FRAME_NAME_UNSAMPLED);
    } else {
        time_accounting_init(&table->accounting, self->collector);
    }
    trace_threads_rescan(table, now);
    self->horizon = self->next_step = self->limiter.last_time = now;
    self->period = (struct limiter_period){0};
    self->tracing = true;
    self->must_reopen = false;
    duty_cycle_stop(&self->duty, now);
    return true;
}

static void read_records(struct trace_engine *self)
{
    struct stream *stream = &self->events.stream;
    struct thread_table *table = &self->table;
    self->horizon = stream_begin(stream);
    struct perf_record record;
    while (stream_next(stream, &record)) {
        if (record.kind == RECORD_LOST)
            self->lost += record.count;
        else
            trace_threads_handle(table, &record);
    }
    if (!stream_end(stream, &self->lost)) {
        int64_t now = clock_now();
        trace_threads_add_gap(table, self->horizon, now, FRAME_NAME_LOST);
        trace_threads_rescan(table, now);
        self->lost_time += now - self->horizon;
        self->horizon = now;
        /* Forks were missed, so it is not known which threads have inherited events. */
        trace_threads_set_sharing(table, true);
        self->must_reopen |= self->duty.active;
    }
    trace_threads_advance(table, self->horizon);
}

static void catch_up(struct trace_engine *self)
{
    struct thread_table *table = &self->table;
    read_records(self);
    if (!self->duty.active) {
        rate_limiter_observe(&self->limiter, self->horizon,
                             table->switches + (self->config->wakers ? table->wakings : 0));
        perf_events_set_kernel_frames(&self->events, !self->limiter.sampling);
    }
    trace_threads_read_sleepers(table, self->horizon, self->events.kernel_frames);
}

/* Each period: take stacks, wait, stop taking them, read the records, wait. */
static void step_rate_limiter(struct trace_engine *self)
{
    if (self->taking_stacks) {
        int64_t off_until = clock_now() + self->period.off;
        set_taking_stacks(self, self->period.off == 0);
        catch_up(self);
        self->next_step = off_until;
        if (!self->taking_stacks)
            return;
    }
    self->period = rate_limiter_next(&self->limiter);
    set_taking_stacks(self, true);
    self->next_step = clock_now() + self->period.on;
}

/* Stacks are taken during the on periods. */
static void step_duty_cycle(struct trace_engine *self)
{
    struct duty_cycle *duty = &self->duty;
    if (duty->on) {
        duty_cycle_turn_off(duty);
        set_taking_stacks(self, false);
        catch_up(self);
        self->next_on = duty_cycle_end_period(duty);
    } else if (clock_now() >= self->next_on) {
        set_taking_stacks(self, true);
        self->next_step = duty_cycle_turn_on(duty);
        return;
    } else {
        catch_up(self);
    }
    self->next_step = clock_earlier(self->next_on, clock_now() + OFF_READ_INTERVAL);
}

/* A thread may start just before its parent has its events again. If that keeps happening, all
 * events are reopened. */
static void end_duty_cycle(struct trace_engine *self)
{
    struct duty_cycle *duty = &self->duty;
    for (int pass = 1; duty_cycle_restore_events(duty, &self->must_reopen) > 0; pass++) {
        read_records(self);
        self->must_reopen |= pass == MAX_RESTORE_PASSES;
    }
    duty_cycle_turn_on(duty);
    read_records(self);
    perf_events_stop_duty_cycle(&self->events);
    duty_cycle_stop(duty, self->horizon);
}

static void review_duty_cycle(struct trace_engine *self)
{
    struct duty_cycle *duty = &self->duty;
    enum duty_verdict verdict = duty_cycle_review(duty, self->horizon);
    if (verdict == DUTY_STOP) {
        end_duty_cycle(self);
    } else if (verdict == DUTY_UNSHARE && self->horizon - self->unshared_at > SECOND) {
        self->must_reopen = duty->reviews_soon = true;
        self->unshared_at = self->horizon;
    } else if (verdict == DUTY_START) {
        duty_cycle_start(duty, self->horizon);
    }
}

static void step(struct trace_engine *self)
{
    if (self->duty.active)
        step_duty_cycle(self);
    else
        step_rate_limiter(self);
    if (!self->duty.active || !self->duty.on)
        review_duty_cycle(self);
}

/* A process without threads has ended, or is new to us. Or it has gained privileges by exec: the
 * kernel then takes its events, as if it had ended. */
static bool settle_process(struct trace_engine *self, struct traced_process *process,
                           struct error *error)
{
    pid_t pid = process->target->pid;
    struct error why;
    process->has_events = false;
    bool lives = process_lives(pid, process->target->birth);
    /* With CAP_PERFMON the events would open, though its mappings cannot be read. */
    if (lives && self->config->has_several && process->emptied_at && !access_check(pid, &why)) {
        if (process_live_thread(pid))
            collector_refuse(self->collector, &why);
    } else if (lives && !open_process(self, process, error)) {
        return false;
    }
    if (process->has_events)
        trace_threads_scan_process(&self->table, process, self->horizon);
    if (!process->thread_count)
        trace_threads_end_process(&self->table, process, self->horizon);
    return true;
}

static void drop_32_bit_processes(struct trace_engine *self)
{
    struct process_table *processes = &self->table.processes;
    for (size_t i = processes->count; self->config->has_several && i-- > 0;) {
        struct traced_process *process = processes->processes[i];
        struct error why;
        if (!address_space_is_32_bit(process->target->space))
            continue;
        error_set(&why, "the trace engine cannot follow %d: it is a 32-bit program",
                  process->target->pid);
        error_cure(&why, "use --engine gdb");
        collector_refuse(self->collector, &why);
        trace_threads_end_process(&self->table, process, self->horizon);
    }
}

static bool any_lacks_threads(const struct process_table *processes)
{
    for (size_t i = 0; i < processes->count; i++)
        if (!processes->processes[i]->thread_count)
            return true;
    return false;
}

static enum engine_status check_targets(struct trace_engine *self, struct error *error)
{
    struct thread_table *table = &self->table;
    struct process_table *processes = &table->processes;
    if (any_lacks_threads(processes))
        read_records(self);
    for (size_t i = processes->count; i-- > 0;)
        if (!processes->processes[i]->thread_count &&
            !settle_process(self, processes->processes[i], error))
            return ENGINE_FAILED;
    drop_32_bit_processes(self);
    if (processes->count == 0)
        return ENGINE_TARGET_ENDED;
    if (!self->must_reopen)
        return ENGINE_OK;
    trace_threads_add_gap(table, self->horizon, self->horizon, NULL);
    close_events(self);
    return start_tracing(self, error) ? ENGINE_OK : ENGINE_FAILED;
}

static enum engine_status trace_idle(struct engine *engine, int64_t deadline, int wake_fd,
                                     struct error *error)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    if (!self->tracing && !start_tracing(self, error))
        return ENGINE_FAILED;
    for (;;) {
        struct pollfd fds[] = {{.fd = wake_fd, .events = POLLIN},
                               {.fd = self->events.stream.ready_fd, .events = POLLIN}};
        clock_poll(clock_earlier(deadline, self->next_step), fds, COUNT_OF(fds));

        if (clock_now() >= self->next_step || (fds[1].revents && self->taking_stacks))
            step(self);
        else if (fds[1].revents)
            catch_up(self);
        size_t targets = self->table.processes.count;
        enum engine_status status = check_targets(self, error);
        /* The recorder may be waiting for the end of one of them. */
        if (status != ENGINE_OK || fds[0].revents || clock_now() >= deadline ||
            self->table.processes.count < targets)
            return status;
    }
}

/* A round only marks the passing of time. */
static enum engine_status trace_collect(struct engine *engine, struct error *error)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    return self->tracing || start_tracing(self, error) ? ENGINE_OK : ENGINE_FAILED;
}

/* Per second. At this rate, tracing them costs about a hundredth of one thread's time. */
static const double MANY_BRIEF_WAITS = 1000;

static void note_stacks(const struct trace_engine *self, struct collector *collector)
{
    const struct thread_table *table = &self->table;
    const struct duty_cycle *duty = &self->duty;
    if (duty->total_off > 0)
        collector_note(
            collector,
            "some threads switched too often to follow: for %s, %.2g%% of their switches were "
            "sampled, and their weights are scaled to match%s",
            text_duration(clock_seconds(duty->total_on + duty->total_off)).text,
            100 * (double)duty->total_on / (double)(duty->total_on + duty->total_off),
            self->config->wakers ? ""
                                 : "; meanwhile the other threads' waits for a CPU after a "
                                   "wake-up count as sleeping");
    else if (self->limiter.ever_sampled)
        collector_note(
            collector,
            "switches were too frequent to take every stack: all %" PRIu64
            " were timed, the stacks of %.3g%% were sampled, and their weights are scaled "
            "to match",
            table->switches, 100 * (double)table->switch_stacks / (double)table->switches);
    if ((double)table->brief_waits >
        MANY_BRIEF_WAITS * (1 + clock_seconds(self->horizon - collector->origin)))
        collector_note(collector,
                       "%" PRIu64 " waits were shorter than %s; tracing adds microseconds to each, "
                       "so their threads' shares can be off by 10 points or more",
                       table->brief_waits, text_duration(clock_seconds(BRIEF_WAIT)).text);
    if (table->stacks.cut_by_size)
        collector_note(
            collector,
            "%" PRIu64 " of %" PRIu64
            " stacks were cut where the kernel stopped copying, at %s or at a page not in memory",
            table->stacks.cut_by_size, table->stacks.taken, text_size(STACK_COPY_SIZE).text);
    if (table->accounting.unknown > table->accounting.total / 100)
        collector_note(collector, "%.3g%% of the time has no stack, and is shown as %s",
                       100 * (double)table->accounting.unknown / (double)table->accounting.total,
                       FRAME_NAME_UNSAMPLED);
}

static void trace_add_notes(struct engine *engine)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    struct collector *collector = self->collector;
    if (!self->table.accounting.collector)
        return;
    note_stacks(self, collector);
    unread_language_note(collector, "the trace engine", "--engine native");
    if (self->lost)
        collector_note(collector, "%" PRIu64 " event%s lost, as wallprof could not keep up%s%s%s",
                       self->lost, self->lost == 1 ? " was" : "s were", self->lost_time ? "; " : "",
                       self->lost_time ? text_duration(clock_seconds(self->lost_time)).text : "",
                       self->lost_time ? " of each thread is shown as " FRAME_NAME_LOST : "");
    if (self->suspended)
        collector_note(collector, "%s in which wallprof had let go of the target is left out",
                       text_duration(clock_seconds(self->suspended)).text);
}

static void trace_detach(struct engine *engine)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    if (self->tracing) {
        catch_up(self);
        read_records(self);
        trace_threads_add_gap(&self->table, self->horizon, self->horizon, NULL);
    }
    close_events(self);
}

static void trace_flush(struct engine *engine, int64_t until)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    int64_t time = self->collector->origin + until * MICROSECOND;
    if (self->tracing && self->horizon < time)
        read_records(self);
    trace_flush_until(self, time);
}

/* Its events are opened once it is clear that it has not inherited them. */
static bool trace_add_target(struct engine *engine, struct target *target, struct error *error)
{
    (void)error;
    struct trace_engine *self = (struct trace_engine *)engine;
    struct thread_table *table = &self->table;
    struct traced_process *earlier = trace_processes_find(&table->processes, target->pid);
    /* Before the start, they are opened anew to suit the number of threads. */
    if (!self->tracing)
        close_events(self);
    if (earlier)
        trace_threads_end_process(table, earlier, self->horizon);
    trace_processes_add(&table->processes, self->collector, target);
    return true;
}

static void trace_remove_target(struct engine *engine, struct target *target)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    struct traced_process *process = trace_processes_find(&self->table.processes, target->pid);
    trace_threads_end_process(&self->table, process, self->horizon);
}

static void trace_destroy(struct engine *engine)
{
    struct trace_engine *self = (struct trace_engine *)engine;
    trace_threads_free(&self->table);
    perf_features_release(&self->features);
    free(self);
}

static bool trace_probe(const struct engine_config *config, struct error *error)
{
    (void)config;
    return perf_features_check_minimum(error);
}

static struct engine *trace_attach(const struct engine_config *config, struct collector *collector,
                                   struct target *target, struct error *error)
{
    struct trace_engine *self = must_calloc(1, sizeof *self);
    self->engine.ops = &trace_engine;
    self->config = config;
    self->collector = collector;
    self->limiter.random = (uint64_t)clock_now();
    self->duty = (struct duty_cycle){
        .table = &self->table, .events = &self->events, .random = ~self->limiter.random};
    trace_threads_init(&self->table, collector, config);
    trace_processes_add(&self->table.processes, collector, target);
    if (!perf_features_probe(&self->features, config->wakers, config->on_fork != NULL, error) ||
        !open_events(self, error)) {
        close_events(self);
        trace_destroy(&self->engine);
        return NULL;
    }
    uint32_t traits =
        (config->wakers ? HAS_WAKERS : 0U) | (self->table.stacks.kernel.count ? HAS_KERNEL : 0U);
    collector_describe_engine(collector, UNIT_MICROSECONDS, traits | HAS_LOCKS | HAS_WAITS, NULL);
    if (!self->features.has_tracepoints)
        collector_note(collector,
                       "without tracefs and the right to use it, waiting for the disk, and "
                       "for a CPU after a wake-up, count as sleeping");
    return &self->engine;
}

const struct engine_ops trace_engine = {
    .name = "trace",
    .probe = trace_probe,
    .attach = trace_attach,
    .add_target = trace_add_target,
    .remove_target = trace_remove_target,
    .idle = trace_idle,
    .collect = trace_collect,
    .detach = trace_detach,
    .flush = trace_flush,
    .renumber = trace_renumber,
    .add_notes = trace_add_notes,
    .destroy = trace_destroy,
};
