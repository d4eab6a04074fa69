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

/* The name of the innermost frame. */
static inline const char *stack_name(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
}

#endif
