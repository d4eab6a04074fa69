#include "engine/trace/thread_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/trace/wait_reader.h"

static const ino_t FIRST_PID_NAMESPACE = 0xeffffffc;
static const int64_t PROC_READ_BUDGET = 1 * MILLISECOND;
static const int64_t LONG_WAIT_READ_BUDGET = 20 * MILLISECOND;

void trace_threads_init(struct thread_table *table, struct collector *collector,
                        const struct engine_config *config)
{
    struct stat namespace;
    *table = (struct thread_table){
        .collector = collector,
        .config = config,
        .in_first_namespace =
            stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == FIRST_PID_NAMESPACE,
    };
    trace_stacks_init(&table->stacks, collector);
}

static void free_thread(struct sampled_thread *thread)
{
    fault_watch_close(&thread->fault, thread->account.accounting->collector);
    time_account_free(&thread->account);
    free(thread);
}

void trace_threads_free(struct thread_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free_thread(table->threads[i]);
    free(table->threads);
    int_map_free(&table->by_tid);
    int_map_free(&table->inner_tids);
    trace_processes_free(&table->processes);
    trace_stacks_free(&table->stacks);
}

struct sampled_thread *trace_threads_find(const struct thread_table *table, pid_t tid)
{
    const uint64_t *known = int_map_find(&table->by_tid, (uint64_t)tid);
    return known ? (struct sampled_thread *)(uintptr_t)*known : NULL;
}

static void set_name(struct thread_table *table, struct sampled_thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->name_as_waker = 0;
    struct target *target = thread->process->target;
    thread->account.thread = collector_thread(table->collector, target, thread->tid, name);
    thread->account.wanted = collector_wants(table->collector, target, name);
}

static void remove_thread(struct thread_table *table, struct sampled_thread *thread, int64_t time)
{
    trace_thread_flush(thread, time);
    collector_retire_thread(table->collector, thread->process->target, thread->tid);
    if (--thread->process->thread_count == 0)
        thread->process->emptied_at = time;
    *int_map_slot(&table->by_tid, (uint64_t)thread->tid) = 0;
    table->threads[thread->position] = table->threads[--table->count];
    table->threads[thread->position]->position = thread->position;
    free_thread(thread);
}

static struct sampled_thread *add_thread(struct thread_table *table, struct traced_process *process,
                                         pid_t tid, const char *name, int64_t time)
{
    struct sampled_thread *thread = must_malloc(sizeof *thread);
    *thread = (struct sampled_thread){
        .process = process,
        .tid = tid,
        .position = table->count,
        .since = time,
        .account = {.accounting = &table->accounting, .start = time, .end = time}};
    process->thread_count++;
    ARRAY_PUSH(table->threads, table->count, table->capacity, thread);
    *int_map_slot(&table->by_tid, (uint64_t)tid) = (uintptr_t)thread;
    set_name(table, thread, name);
    return thread;
}

void trace_threads_scan_process(struct thread_table *table, struct traced_process *process,
                                int64_t time)
{
    pid_t pid = process->target->pid;
    struct thread_stat stat;
    struct tid_list tids = {0};
    if (trace_process_exists(process))
        process_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count; i++) {
        pid_t tid = tids.ids[i];
        if (!trace_threads_find(table, tid) && thread_read_stat(pid, tid, &stat) && !stat.exiting)
            add_thread(table, process, tid, stat.name, time);
    }
    free(tids.ids);
    if (process->thread_count)
        mmap_records_reset(&process->mmaps);
}

void trace_threads_rescan(struct thread_table *table, int64_t time)
{
    for (size_t i = table->count; i-- > 0;) {
        struct sampled_thread *thread = table->threads[i];
        const struct target *target = thread->process->target;
        struct thread_stat stat;
        if (thread_read_stat(target->pid, thread->tid, &stat) && !stat.exiting &&
            trace_process_exists(thread->process))
            set_name(table, thread, stat.name);
        else
            remove_thread(table, thread, time);
    }
    for (size_t i = 0; i < table->processes.count; i++)
        if (table->processes.processes[i]->thread_count ||
            table->processes.processes[i]->has_events)
            trace_threads_scan_process(table, table->processes.processes[i], time);
}

/* Removes the threads of a process, but for the one with the id `kept`. */
static void remove_threads(struct thread_table *table, const struct traced_process *process,
                           pid_t kept, int64_t time)
{
    size_t left = trace_threads_find(table, kept) ? 1 : 0;
    for (size_t i = table->count; i-- > 0 && process->thread_count > left;)
        if (table->threads[i]->process == process && table->threads[i]->tid != kept)
            remove_thread(table, table->threads[i], time);
}

void trace_threads_end_process(struct thread_table *table, struct traced_process *process,
                               int64_t time)
{
    remove_threads(table, process, 0, time);
    trace_processes_end(&table->processes, process,
                        process->emptied_at ? process->emptied_at : time);
}

void trace_threads_set_sharing(struct thread_table *table, bool shares)
{
    for (size_t i = 0; i < table->count; i++)
        table->threads[i]->shares_events = shares;
}

/* A brief process may end before its title is read, so the records name it meanwhile. They are of
 * the past, and /proc may already show a later name. */
static void name_process(struct thread_table *table, struct traced_process *process,
                         const char *name)
{
    struct target *target = process->target;
    const struct shown_title *known = title_list_present(&target->titles);
    struct thread_stat now;
    if ((known && strcmp(known->name, name) == 0) ||
        (known && thread_read_stat(target->pid, target->pid, &now) && strcmp(now.name, name) != 0))
        return;
    collector_describe_target(table->collector, target, &(struct shown_title){name, name, false});
}

/* A new process has the record's pid. Returns its entry, or NULL if it is no target. */
static struct traced_process *handle_birth(struct thread_table *table,
                                           const struct perf_record *record,
                                           struct traced_process *known)
{
    trace_stacks_note_exit(&table->stacks, record->pid, NULL);
    if (known && known->emptied_at && !known->thread_count) {
        trace_threads_end_process(table, known, record->time);
        known = NULL;
    }
    const struct engine_config *config = table->config;
    const struct sampled_thread *parent = trace_threads_find(table, record->parent);
    if (!config->on_fork || !parent || parent->process->target->pid != record->parent_pid)
        return known && known->has_events ? known : NULL;
    int64_t time = (record->time - table->collector->origin) / MICROSECOND;
    struct target *target =
        config->on_fork(config->context, parent->process->target, record->pid, time);
    if (!target || (known && known->target != target))
        return NULL;
    struct traced_process *process =
        known ? known : trace_processes_add(&table->processes, table->collector, target);
    if (!process->has_events) {
        mmap_records_inherit(&process->mmaps, &parent->process->mmaps);
        name_process(table, process, parent->name);
    }
    process->has_events = true;
    return process;
}

static void handle_fork(struct thread_table *table, const struct perf_record *record,
                        struct traced_process *process, struct sampled_thread *thread)
{
    struct sampled_thread *parent = trace_threads_find(table, record->parent);
    if (!thread)
        thread = add_thread(table, process, record->tid, parent ? parent->name : "", record->time);
    thread->shares_events = true;
    if (parent)
        parent->shares_events = true;
    /* A duty-cycled parent has no events to pass on. */
    thread->duty_cycled = parent && parent->duty_cycled;
    /* A rescan may have found the thread before its record was read. */
    if (thread->phase == PHASE_UNKNOWN) {
        thread->phase = thread->duty_cycled && parent->phase == PHASE_OFF_PERIOD ? PHASE_OFF_PERIOD
                                                                                 : PHASE_PREEMPTED;
        thread->since = thread->account.start = thread->account.end = record->time;
        thread->wait = (struct off_cpu){0};
    }
}

/* Whichever thread called exec is now the only one, and has the process's id. */
static void handle_exec(struct thread_table *table, const struct perf_record *record,
                        struct traced_process *process)
{
    /* The kernel has removed its events, and they must be opened again. */
    if (process->thread_count == 0)
        return;
    bool duty_cycled = false;
    for (size_t i = 0; i < table->count; i++)
        duty_cycled |= table->threads[i]->process == process && table->threads[i]->duty_cycled;
    remove_threads(table, process, record->tid, record->time);
    struct sampled_thread *thread = trace_threads_find(table, record->tid);
    if (thread)
        set_name(table, thread, record->text);
    else
        add_thread(table, process, record->tid, record->text, record->time)->duty_cycled =
            duty_cycled;
    mmap_records_note_exec(&process->mmaps, record->time);
    if (process->target->start > 0)
        name_process(table, process, record->text);
}

static bool is_observed(const struct thread_table *table, const struct sampled_thread *thread,
                        int64_t time)
{
    return !thread->duty_cycled ||
           (thread->phase != PHASE_OFF_PERIOD && time >= table->on_from && time <= table->on_until);
}

static void handle_waking(struct thread_table *table, const struct perf_record *record,
                          struct sampled_thread *by)
{
    pid_t tid = record->wakee;
    if (!table->in_first_namespace) {
        const uint64_t *inner = int_map_find(&table->inner_tids, (uint64_t)tid);
        tid = inner ? (pid_t)*inner : 0;
    }
    table->wakings += by && !record->has_stack;
    struct sampled_thread *wakee = trace_threads_find(table, tid);
    if (!wakee || !is_observed(table, wakee, record->time))
        return;
    struct waker waker = {0};
    if (table->config->wakers && wakee->account.wanted)
        waker = trace_stacks_waker(&table->stacks, record, by);
    trace_thread_woken(wakee, record->time, waker);
}

static void handle_stack(struct thread_table *table, const struct perf_record *record,
                         struct sampled_thread *thread)
{
    struct activity activity = {.state = STATE_RUNNING};
    bool whole =
        !thread->account.wanted ||
        trace_stacks_from_sample(&table->stacks, thread->process, &record->stack, &activity);
    if (record->kind == RECORD_CLOCK_STACK) {
        trace_thread_seen_running(thread, record->time, &activity);
        return;
    }
    activity.state = record->state;
    thread->wait.sampled = activity;
    thread->wait.sampled_at = record->time;
    thread->wait.sampled_cut = !whole;
    thread->wait.has_exact_state = record->has_exact_state;
    table->switch_stacks++;
}

static void handle_for_thread(struct thread_table *table, const struct perf_record *record,
                              struct sampled_thread *thread)
{
    bool is_switch = record->kind == RECORD_ON_CPU || record->kind == RECORD_OFF_CPU ||
                     record->kind == RECORD_SWITCH_STACK;
    if (is_switch && !is_observed(table, thread, record->time))
        return;
    switch (record->kind) {
    case RECORD_ON_CPU:
        table->brief_waits += thread->account.wanted && thread->phase == PHASE_ASLEEP &&
                              record->time - thread->since < BRIEF_WAIT;
        trace_thread_on_cpu(thread, record->time);
        break;
    case RECORD_OFF_CPU:
        trace_thread_off_cpu(thread, record->time, record->state == STATE_RUNNABLE);
        table->switches++;
        thread->switches++;
        break;
    case RECORD_SWITCH_STACK:
    case RECORD_CLOCK_STACK:
        handle_stack(table, record, thread);
        break;
    case RECORD_COMM:
        set_name(table, thread, record->text);
        break;
    case RECORD_EXIT:
        if (table->config->wakers && record->tid == record->pid)
            trace_stacks_note_exit(&table->stacks, record->pid, thread->name);
        remove_thread(table, thread, record->time);
        break;
    default:
        break;
    }
}

void trace_threads_handle(struct thread_table *table, const struct perf_record *record)
{
    struct traced_process *process = trace_processes_find(&table->processes, record->pid);
    if (record->kind == RECORD_FORK && record->pid == record->tid)
        process = handle_birth(table, record, process);
    bool is_ours = process && process->has_events;
    struct sampled_thread *thread = is_ours ? trace_threads_find(table, record->tid) : NULL;
    if (thread && record->outer_tid && !table->in_first_namespace)
        *int_map_slot(&table->inner_tids, (uint64_t)record->outer_tid) = (uint64_t)record->tid;

    if (record->kind == RECORD_WAKING)
        handle_waking(table, record, thread);
    else if (!is_ours)
        return;
    else if (record->kind == RECORD_FORK)
        handle_fork(table, record, process, thread);
    else if (record->kind == RECORD_EXEC)
        handle_exec(table, record, process);
    else if (record->kind == RECORD_MMAP)
        mmap_records_note_mmap(&process->mmaps, record->time, record->start, record->end,
                               record->text);
    else if (thread)
        handle_for_thread(table, record, thread);
}

void trace_threads_advance(struct thread_table *table, int64_t horizon)
{
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[i];
        trace_thread_advance(thread, horizon);
        if (table->config->has_several &&
            thread->account.wanted !=
                collector_wants(table->collector, thread->process->target, thread->name)) {
            time_account_flush(&thread->account);
            thread->account.wanted = !thread->account.wanted;
        }
    }
}

void trace_threads_read_sleeper(struct thread_table *table, struct sampled_thread *thread,
                                bool kernel_frames)
{
    struct off_cpu *wait = &thread->wait;
    if (!trace_stacks_from_sleeper(thread->process, thread->tid, kernel_frames, &wait->from_proc))
        wait->from_proc.stack = 0;
    /* /proc gives few registers, so this stack may be cut where the sample's was not. */
    if (wait->from_proc.stack && wait->sampled.stack &&
        collector_is_cut(table->collector, wait->from_proc.stack))
        wait->from_proc = wait->sampled;
    wait->from_proc_at = clock_now();
}

static void read_sleepers_within(struct thread_table *table, int64_t horizon, int64_t min_age,
                                 int64_t budget, bool kernel_frames)
{
    int64_t deadline = clock_now() + budget;
    /* Start at a random thread, so that the budget does not always run out on the same ones. */
    size_t first = table->count ? hash_mix(0, (uint64_t)horizon) % table->count : 0;
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[(first + i) % table->count];
        bool due = thread->phase == PHASE_UNKNOWN || horizon - thread->since >= min_age;
        if (due && trace_thread_needs_proc_stack(thread, horizon))
            trace_threads_read_sleeper(table, thread, kernel_frames);
        if (due && trace_wait_is_due(thread, horizon))
            trace_wait_read(thread);
        if (thread->wait.from_proc_at > deadline || thread->wait.object.read_at > deadline)
            return;
    }
}

void trace_threads_read_sleepers(struct thread_table *table, int64_t horizon, bool kernel_frames)
{
    read_sleepers_within(table, horizon, LONG_WAIT / 2, LONG_WAIT_READ_BUDGET, kernel_frames);
    read_sleepers_within(table, horizon, 0, PROC_READ_BUDGET, kernel_frames);
}

void trace_threads_add_gap(struct thread_table *table, int64_t from, int64_t to, const char *reason)
{
    struct activity gap = {.stack = reason ? collector_named_stack(table->collector, reason) : 0};
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[i];
        trace_thread_flush(thread, from);
        if (reason)
            time_account_add_run(&thread->account, to, &gap);
        if (to > thread->account.end)
            thread->account.start = thread->account.end = to;
        thread->since = to;
    }
}
