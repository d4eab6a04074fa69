#include "profile/view/lifetimes.h"

/* All threads of a command are born and end within its recording. Those that live for this much
 * of it were started with the program, and not for one piece of work. */
static const double NEARLY_THROUGHOUT = 0.9;

static uint64_t start_of(const struct thread *thread)
{
    return (uint64_t)thread->runs[0].start;
}

static uint64_t end_of(const struct thread *thread)
{
    const struct run *last = &thread->runs[thread->run_count - 1];
    return (uint64_t)(last->start + last->duration);
}

void lifetimes_open(struct lifetimes *lifetimes, const struct profile *profile)
{
    *lifetimes = (struct lifetimes){.profile = profile};
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (!thread->run_count)
            continue;
        bool is_first = !int_map_find(&lifetimes->starts, thread->process);
        uint64_t *start = int_map_slot(&lifetimes->starts, thread->process);
        uint64_t *end = int_map_slot(&lifetimes->ends, thread->process);
        if (is_first || start_of(thread) < *start)
            *start = start_of(thread);
        if (end_of(thread) > *end)
            *end = end_of(thread);
    }
}

void lifetimes_close(struct lifetimes *lifetimes)
{
    int_map_free(&lifetimes->starts);
    int_map_free(&lifetimes->ends);
}

bool thread_is_transient(const struct lifetimes *lifetimes, const struct thread *thread)
{
    const struct profile *profile = lifetimes->profile;
    if (!(profile->traits & HAS_TIMES) || !thread->run_count || thread->members > 1)
        return false;
    uint64_t start = *int_map_find(&lifetimes->starts, thread->process);
    uint64_t end = *int_map_find(&lifetimes->ends, thread->process);
    if (profile->traits & WHOLE_RUN)
        return (double)(end_of(thread) - start_of(thread)) <
               NEARLY_THROUGHOUT * (double)(end - start);
    return start_of(thread) > start && end_of(thread) < end;
}
