#include "engine/trace/stacks.h"

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector,
                       struct target *target)
{
    *stacks = (struct trace_stacks){.mmaps.space = target->space};
    stack_reader_init(&stacks->reader, collector, target, &stacks->mmaps);
    kallsyms_load(&stacks->kernel);
}

void trace_stacks_free(struct trace_stacks *stacks)
{
    stack_reader_free(&stacks->reader);
    mmap_records_free(&stacks->mmaps);
    kallsyms_free(&stacks->kernel);
}

bool trace_stacks_from_sample(struct trace_stacks *stacks, const struct sampled_stack *sample,
                              struct activity *activity)
{
    struct stack_reader *reader = &stacks->reader;
    activity->kernel =
        kallsyms_stack(&stacks->kernel, reader->collector, sample->kernel, sample->kernel_count);
    stacks->taken++;
    if (!sample->user.registers) {
        activity->stack = collector_stack(reader->collector, reader->target, NULL, 0, false);
        return true;
    }
    struct snapshot snapshot;
    user_stack_unpack(&sample->user, &snapshot);
    stack_reader_unwind(reader, &snapshot, NULL);
    activity->stack = stack_reader_intern(reader, SIZE_MAX);

    const struct backtrace *trace = &reader->backtrace;
    bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
    bool cut = lacking && trace->culprit + sizeof(uint64_t) >
                              snapshot.stack.windows[0].start + sample->user.length;
    stacks->cut_by_size += cut;
    return !cut && !trace->cgo.goroutine;
}

bool trace_stacks_from_sleeper(struct trace_stacks *stacks, pid_t tid, bool kernel_frames,
                               struct activity *activity)
{
    struct stack_reader *reader = &stacks->reader;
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
