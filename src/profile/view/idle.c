#include "profile/view/idle.h"

#include <stdlib.h>
#include <string.h>

#include "profile/processes.h"
#include "profile/view/contention.h"
#include "profile/view/filter.h"
#include "profile/view/runs.h"

/* All threads of a command start and exit within its recording. Those that live for this share of
 * it were started with the program, and not for one piece of work. */
static const double NEARLY_THROUGHOUT = 0.9;

/* Strings are interned, so equal names have equal addresses. */
static bool same_functions(const struct profile *profile, stack_id a, stack_id b)
{
    while (a != b && a && b && stack_name(profile, a) == stack_name(profile, b)) {
        a = profile->stacks[a].parent;
        b = profile->stacks[b].parent;
    }
    return a == b;
}

bool thread_is_idle(const struct profile *profile, const struct thread *thread)
{
    if (!thread->run_count || process_says_it_waits(profile, thread->process))
        return false;
    stack_id stack = thread->runs[0].activity.stack;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        if (run_state(profile, run) != STATE_SLEEPING || run_found_a_lock(run) ||
            !same_functions(profile, stack, run->activity.stack))
            return false;
    }
    return !stack_waits_for_lock(profile, stack) && !stack_is_cut_in_wait(profile, stack) &&
           !activity_waits_for_file(profile, &thread->runs[0].activity);
}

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

/* Whether a thread, which must have a run, started and exited within the recording. */
static bool is_transient(const struct profile *profile, struct lifetime process,
                         const struct thread *thread)
{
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

/* A hash of the function names, and so the same in both profiles of a comparison. */
static uint64_t stack_hash(const struct profile *profile, stack_id stack)
{
    uint64_t key = 0;
    for (; stack; stack = profile->stacks[stack].parent) {
        const char *name = stack_name(profile, stack);
        key = hash_mix(key, hash_bytes(name, strlen(name)));
    }
    return key;
}

bool idle_hides(const struct profile *profile, const struct lifetime *processes,
                const struct thread *thread, const struct thread *in_range,
                const struct int_map *shown_sleeps)
{
    return thread_is_idle(profile, in_range) &&
           !is_transient(profile, processes[thread->process], thread) &&
           !(shown_sleeps &&
             int_map_find(shown_sleeps, stack_hash(profile, in_range->runs[0].activity.stack)));
}

void idle_add_shown_sleeps(struct int_map *sleeps, const struct profile *profile,
                           const struct view_options *options)
{
    struct lifetime *processes = process_lifetimes(profile);
    bool *accepted = filter_threads(options, profile);
    struct thread in_range = {0};
    bool *added = must_calloc(profile->stack_count, sizeof *added);
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        if (!accepted[t])
            continue;
        filter_runs(options, profile->unit, thread, &in_range);
        if (idle_hides(profile, processes, thread, &in_range, NULL))
            continue;
        for (size_t i = 0; i < in_range.run_count; i++) {
            stack_id stack = in_range.runs[i].activity.stack;
            if (added[stack] || run_state(profile, &in_range.runs[i]) != STATE_SLEEPING)
                continue;
            added[stack] = true;
            *int_map_slot(sleeps, stack_hash(profile, stack)) = 1;
        }
    }
    free(processes);
    free(in_range.runs);
    free(added);
    free(accepted);
}

uint64_t idle_count(const struct profile *profile, const struct view_options *options)
{
    struct lifetime *processes = process_lifetimes(profile);
    bool *accepted = filter_threads(options, profile);
    uint64_t count = 0;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (accepted[i] && idle_hides(profile, processes, thread, thread, NULL))
            count += thread->members;
    }
    free(accepted);
    free(processes);
    return count;
}
