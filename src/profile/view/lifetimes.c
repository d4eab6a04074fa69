#include "profile/view/lifetimes.h"

#include "profile/view/runs.h"

/* All threads of a command start and exit within its recording. Those that live for this share of
 * it were started with the program, and not for one piece of work. */
static const double NEARLY_THROUGHOUT = 0.9;

static void find_parents(struct lifetime *processes, const struct profile *profile)
{
    struct int_map parents = {0};
    for (size_t i = 1; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        int_map_slot(&parents, (uint64_t)process->input << 32 | (uint32_t)process->parent);
    }
    for (size_t i = 1; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        processes[i].has_children =
            int_map_find(&parents, (uint64_t)process->input << 32 | (uint32_t)process->pid);
    }
    int_map_free(&parents);
}

struct lifetime *process_lifetimes(const struct profile *profile)
{
    struct lifetime *processes = must_calloc(profile->process_count, sizeof *processes);
    for (size_t i = 0; i < profile->process_count; i++)
        processes[i].start = INT64_MAX;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        struct lifetime *process = &processes[thread->process];
        process->threads += thread->members;
        if (thread->run_count && thread->runs[0].start < process->start)
            process->start = thread->runs[0].start;
        if (thread->run_count && thread_end(thread) > process->end)
            process->end = thread_end(thread);
    }
    find_parents(processes, profile);
    return processes;
}

/* The sleep of such a process is a piece of work, as in a script. A parent's is spent on its
 * children, whose own threads show that time. */
static bool is_transient_process(const struct profile *profile, struct lifetime lifetime,
                                 const struct process *process)
{
    if (!process->start || !process->end || lifetime.has_children)
        return false;
    return !(profile->traits & WHOLE_RUN) || (double)(process->end - process->start) <
                                                 NEARLY_THROUGHOUT * (double)profile->meta.duration;
}

bool thread_is_transient(const struct profile *profile, const struct lifetime *processes,
                         const struct thread *thread)
{
    struct lifetime process = processes[thread->process];
    if (!(profile->traits & HAS_TIMES) || thread->members > 1)
        return false;
    if (profile->process_count > 2 &&
        is_transient_process(profile, process, &profile->processes[thread->process]))
        return true;
    int64_t start = thread->runs[0].start, end = thread_end(thread);
    if (profile->traits & WHOLE_RUN)
        return (double)(end - start) < NEARLY_THROUGHOUT * (double)(process.end - process.start);
    return start > process.start && end < process.end;
}
