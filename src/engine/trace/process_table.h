/* The trace engine's record of each target. */
#ifndef WALLPROF_ENGINE_TRACE_PROCESS_TABLE_H
#define WALLPROF_ENGINE_TRACE_PROCESS_TABLE_H

#include "collect/stack_reader.h"

struct traced_process {
    struct target *target;
    struct stack_reader reader;
    struct mmap_records mmaps;
    size_t position;     /* in the table's list */
    bool has_events;     /* they were opened on its threads, or it has inherited them */
    size_t thread_count; /* with none, it has ended, or lacks events */
    int64_t emptied_at;  /* when its last thread was removed; 0 if it has not had one */
};

/* Starts as {0}. */
struct process_table {
    struct traced_process **processes;
    size_t count, capacity;
    struct int_map by_pid;
};

/* NULL if there is no such target. */
struct traced_process *trace_processes_find(const struct process_table *table, pid_t pid);
/* With no threads yet. No other may have that pid. */
struct traced_process *trace_processes_add(struct process_table *table, struct collector *collector,
                                           struct target *target);
/* Ends the target at that time of clock_now(), and frees the process, which has no threads. The
 * last one of the list takes its place. */
void trace_processes_end(struct process_table *table, struct traced_process *process, int64_t time);
void trace_processes_free(struct process_table *table);

/* Whether /proc still has it under its pid. */
static inline bool trace_process_exists(const struct traced_process *process)
{
    return process->target->birth && process_birth(process->target->pid) == process->target->birth;
}

#endif
