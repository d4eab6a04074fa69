/* What the views and the analyses ask of a run, a thread or a stack. */
#ifndef WALLPROF_PROFILE_VIEW_RUNS_H
#define WALLPROF_PROFILE_VIEW_RUNS_H

#include "profile/profile.h"

/* A CPU profile records no states: all of it is running. */
static inline enum thread_state run_state(const struct profile *profile, const struct run *run)
{
    return profile->traits & ON_CPU_ONLY ? STATE_RUNNING : run->activity.state;
}

static inline int64_t run_end(const struct run *run)
{
    return run->start + run->duration;
}

/* The thread must have a run. */
static inline int64_t thread_end(const struct thread *thread)
{
    return run_end(&thread->runs[thread->run_count - 1]);
}

/* The index of the thread's first run that ends after `time`, or its number of runs. */
static inline size_t thread_run_after(const struct thread *thread, int64_t time)
{
    size_t low = 0;
    for (size_t high = thread->run_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run_end(&thread->runs[middle]) > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The run that covers `time`, or NULL. */
static inline const struct run *thread_run_at(const struct thread *thread, int64_t time)
{
    size_t index = thread_run_after(thread, time);
    return index < thread->run_count && thread->runs[index].start <= time ? &thread->runs[index]
                                                                          : NULL;
}

/* The name of the innermost frame. */
static inline const char *stack_name(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
}

#endif
