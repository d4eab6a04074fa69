#include "engine/trace/process_table.h"

#include <stdlib.h>

#include "base/clock.h"

struct traced_process *trace_processes_find(const struct process_table *table, pid_t pid)
{
    const uint64_t *known = int_map_find(&table->by_pid, (uint64_t)pid);
    return known ? (struct traced_process *)(uintptr_t)*known : NULL;
}

struct traced_process *trace_processes_add(struct process_table *table, struct collector *collector,
                                           struct target *target)
{
    struct traced_process *process = must_malloc(sizeof *process);
    *process = (struct traced_process){
        .target = target, .mmaps.space = target->space, .position = table->count};
    stack_reader_init(&process->reader, collector, target, &process->mmaps);
    ARRAY_PUSH(table->processes, table->count, table->capacity, process);
    *int_map_slot(&table->by_pid, (uint64_t)target->pid) = (uintptr_t)process;
    return process;
}

static void free_process(struct traced_process *process)
{
    stack_reader_free(&process->reader);
    mmap_records_free(&process->mmaps);
    free(process);
}

void trace_processes_end(struct process_table *table, struct traced_process *process, int64_t time)
{
    struct collector *collector = process->reader.collector;
    collector_end_target(collector, process->target, (time - collector->origin) / MICROSECOND);
    *int_map_slot(&table->by_pid, (uint64_t)process->target->pid) = 0;
    table->processes[process->position] = table->processes[--table->count];
    table->processes[process->position]->position = process->position;
    free_process(process);
}

void trace_processes_free(struct process_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free_process(table->processes[i]);
    free(table->processes);
    int_map_free(&table->by_pid);
}
