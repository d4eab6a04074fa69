/* What a thread, or a pool that --group has merged, did in all. A pool's size is its `members`,
 * and its name ends in '*' if those of its threads differ. */
#ifndef WALLPROF_ANALYSIS_THREAD_SUMMARY_H
#define WALLPROF_ANALYSIS_THREAD_SUMMARY_H

#include "profile/view/contention.h"
#include "profile/view/runs.h"
#include "profile/view/view.h"

struct thread_summary {
    double weight;
    double states[STATE_COUNT]; /* the weight in each; all is running in a CPU profile */
    /* For ranking threads: the weight that is not idle. A sleep is idle unless it is on a lock.
     * Where the state is unknown, the commonest stack is idle. */
    double active;
};

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread);

/* How active each thread of the view's profile was; higher is busier. The caller frees them. */
double *thread_ranks(const struct view *view);

/* How many threads have samples, counting each member of a pool. */
uint64_t sampled_thread_count(const struct profile *profile);
/* The same of processes, counting each member of a group; 0 unless the profile has several. */
uint64_t sampled_process_count(const struct profile *profile);

#endif
