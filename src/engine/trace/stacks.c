#include "engine/trace/stacks.h"

#include <stdlib.h>

enum {
    MAX_OTHER_PROCESSES = 4096
};

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector)
{
    *stacks = (struct trace_stacks){.collector = collector};
    kallsyms_load(&stacks->kernel);
}

void trace_stacks_free(struct trace_stacks *stacks)
{
    kallsyms_free(&stacks->kernel);
    int_map_free(&stacks->other_processes);
    int_map_free(&stacks->waker_stacks);
}

bool trace_stacks_from_sample(struct trace_stacks *stacks, struct traced_process *process,
                              const struct sampled_stack *sample, struct activity *activity)
{
    struct stack_reader *reader = &process->reader;
    activity->kernel =
        kallsyms_stack(&stacks->kernel, reader->collector, sample->kernel, sample->kernel_count);
    stacks->taken++;
    if (!sample->user.registers) {
        mmap_records_update_space(&process->mmaps); /* it may have become a 32-bit program */
        activity->stack = collector_stack(reader->collector, reader->target, NULL, 0, false);
        return true;
    }
    struct snapshot snapshot;
    user_stack_unpack(&sample->user, &snapshot);
    stack_reader_unwind(reader, &snapshot, NULL);
    activity->stack = stack_reader_intern(reader, SIZE_MAX);

    const struct backtrace *trace = &reader->backtrace;
    /* A new process had ended, or called exec, before its mappings could be read. */
    if (reader->target->start > 0 && trace->count == 0)
        activity->stack = collector_named_stack(stacks->collector, FRAME_NAME_UNSAMPLED);
    bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
    bool cut = lacking && trace->failed_at + sizeof(uint64_t) >
                              snapshot.stack.segments[0].start + sample->user.length;
    stacks->cut_by_size += cut;
    return !cut && !trace->cgo.goroutine;
}

bool trace_stacks_from_sleeper(struct traced_process *process, pid_t tid, bool kernel_frames,
                               struct activity *activity)
{
    struct stack_reader *reader = &process->reader;
    pid_t pid = reader->target->pid;
    struct thread_stat stat;
    struct thread_syscall call;
    if (!thread_read_stat(pid, tid, &stat) || stat.state == 'R' || stat.exiting ||
        !thread_read_syscall(pid, tid, &call))
        return false;

    struct copy_plan plan = {.size = FIRST_COPY_SIZE};
    for (int attempt = 0; attempt < MAX_COPY_ATTEMPTS; attempt++) {
        stack_reader_copy_sleeper(reader, tid, &call, plan);
        if (stack_reader_unwind(reader, &reader->snapshot, &plan))
            break;
    }
    *activity = (struct activity){
        .stack = stack_reader_intern(reader, SIZE_MAX),
        .state = stat.state == 't' ? STATE_STOPPED : state_of_letter(stat.state),
    };
    char text[4096];
    if (kernel_frames && thread_read_file(pid, tid, "stack", text, sizeof text))
        activity->kernel = stack_reader_intern_kernel(reader, text);
    return true;
}

static stack_id push_name(struct trace_stacks *stacks, stack_id parent, const char *name)
{
    struct collector *collector = stacks->collector;
    return collector_push(collector, parent, collector_named_frame(collector, name, 0));
}

static stack_id name_interrupt(struct trace_stacks *stacks, enum waking_context context)
{
    if (!stacks->interrupt) {
        stacks->interrupt = push_name(stacks, 0, "[interrupt]");
        stacks->soft_interrupt = push_name(stacks, 0, "[soft interrupt]");
    }
    return context == BY_INTERRUPT ? stacks->interrupt : stacks->soft_interrupt;
}

static uint64_t *other_process(struct trace_stacks *stacks, pid_t pid)
{
    if (stacks->other_processes.count >= MAX_OTHER_PROCESSES &&
        !int_map_find(&stacks->other_processes, (uint64_t)pid))
        int_map_free(&stacks->other_processes);
    return int_map_slot(&stacks->other_processes, (uint64_t)pid);
}

/* `pid` is 0 for the idle task, and for a process outside our PID namespace. */
static stack_id name_other_process(struct trace_stacks *stacks, pid_t pid)
{
    uint64_t *known = other_process(stacks, pid);
    if (!*known) {
        struct task_status status;
        char *name =
            pid > 0 && task_read_status(pid, &status)
                ? must_format("[%s %s]", status.kernel_thread ? "kernel thread" : "process",
                              status.name)
                : must_strdup("[another process]");
        *known = push_name(stacks, 0, name);
        free(name);
    }
    return (stack_id)*known;
}

void trace_stacks_note_exit(struct trace_stacks *stacks, pid_t pid, const char *name)
{
    if (name || int_map_find(&stacks->other_processes, (uint64_t)pid))
        *other_process(stacks, pid) =
            name ? push_name(stacks, push_name(stacks, 0, name), "[exit]") : 0;
}

struct waker trace_stacks_waker(struct trace_stacks *stacks, const struct perf_record *record,
                                struct sampled_thread *by)
{
    /* The thread that an interrupt happens to run on is not the waker. */
    if (record->context != BY_THREAD)
        return (struct waker){.name = name_interrupt(stacks, record->context)};
    if (!by)
        return (struct waker){.name = name_other_process(stacks, record->pid)};

    if (!by->name_as_waker)
        by->name_as_waker = push_name(stacks, push_name(stacks, 0, by->name), FRAME_NAME_UNSAMPLED);
    struct waker waker = {.name = by->name_as_waker};
    if (!record->has_stack)
        return waker;

    struct activity activity;
    trace_stacks_from_sample(stacks, by->process, &record->stack, &activity);
    uint64_t *known =
        int_map_slot(&stacks->waker_stacks, (uint64_t)waker.name << 32 | activity.stack);
    if (!*known)
        *known =
            collector_push_all(stacks->collector, push_name(stacks, 0, by->name), activity.stack);
    waker.stack = (stack_id)*known;
    return waker;
}
