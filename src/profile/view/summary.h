/* What a thread, or a pool that --group has merged, did in all. A pool's size is its `members`,
 * and its name ends in '*' if those of its threads differ. */
#ifndef WALLPROF_PROFILE_VIEW_SUMMARY_H
#define WALLPROF_PROFILE_VIEW_SUMMARY_H

#include "profile/profile.h"
#include "profile/view/waits.h"

struct thread_summary {
    double weight;
    double states[STATE_COUNT]; /* the weight in each; all is running in a CPU profile */
    /* For ranking threads: the weight that was not spent at rest. At rest is asleep, though not on
     * a lock; where the state is unknown, it is in the commonest stack. */
    double active;
};

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread);

/* Whether it slept in one stack throughout, and not on a lock or in a write. False where states are
 * unknown, or the stack is cut too short to rule out a lock. */
bool thread_is_idle(const struct profile *profile, const struct thread *thread);

/* The state of a run, which a CPU profile implies. */
static inline enum thread_state run_state(const struct profile *profile, const struct run *run)
{
    return profile->traits & ON_CPU_ONLY ? STATE_RUNNING : run->activity.state;
}

#endif
