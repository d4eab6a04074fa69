/* The targets' threads: passes each record to the one that it concerns. */
#ifndef WALLPROF_ENGINE_TRACE_THREAD_TABLE_H
#define WALLPROF_ENGINE_TRACE_THREAD_TABLE_H

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/trace/stacks.h"

/* The cost of tracing a wait is a noticeable part of one that is shorter. */
#define BRIEF_WAIT (100 * MICROSECOND)

struct thread_table {
    struct collector *collector;
    const struct engine_config *config;
    struct process_table processes;
    struct time_accounting accounting; /* its owner sets this up, before the first rescan */
    struct trace_stacks stacks;

    struct sampled_thread **threads;
    size_t count, capacity;
    struct int_map by_tid;
    bool in_first_namespace;
    struct int_map inner_tids; /* if not, our thread ids by those that tracepoints use */

    int64_t on_from, on_until; /* the on period, outside which duty-cycled threads are ignored */
    uint64_t switches, switch_stacks, wakings;
    uint64_t brief_waits; /* under BRIEF_WAIT */
};

void trace_threads_init(struct thread_table *table, struct collector *collector,
                        const struct engine_config *config);
void trace_threads_free(struct thread_table *table);

/* Adds the threads that /proc lists, removes all others, and reads the mappings, as of `time`. */
void trace_threads_rescan(struct thread_table *table, int64_t time);
/* The same for one process that has no threads in the table. */
void trace_threads_scan_process(struct thread_table *table, struct traced_process *process,
                                int64_t time);
/* Removes its threads as of `time`, and ends it. */
void trace_threads_end_process(struct thread_table *table, struct traced_process *process,
                               int64_t time);
/* Sets `shares_events` for all. */
void trace_threads_set_sharing(struct thread_table *table, bool shares);
/* NULL if there is no such thread. */
struct sampled_thread *trace_threads_find(const struct thread_table *table, pid_t tid);
void trace_threads_handle(struct thread_table *table, const struct perf_record *record);

/* Both follow a pass over the records up to `horizon`. The second reads through /proc the stacks
 * that sleeping threads lack, and what they wait on, within a time budget that favours long waits.
 */
void trace_threads_advance(struct thread_table *table, int64_t horizon);
void trace_threads_read_sleepers(struct thread_table *table, int64_t horizon, bool kernel_frames);

/* The same for one thread, at once. */
void trace_threads_read_sleeper(struct thread_table *table, struct sampled_thread *thread,
                                bool kernel_frames);

/* Accounts for all time until `from`, and resets the threads' phases. The time from then until `to`
 * gets a frame called `reason`, or is left out if that is NULL. */
void trace_threads_add_gap(struct thread_table *table, int64_t from, int64_t to,
                           const char *reason);

#endif
