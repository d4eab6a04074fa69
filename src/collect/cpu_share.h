/* Tells running from waiting for a CPU, which /proc shows alike as state R.
 *
 * schedstat has each thread's time in either, and its samples in state R are divided in the same
 * proportion. The state at the moment of sampling would be biased: the sampler takes a CPU too. */
#ifndef WALLPROF_COLLECT_CPU_SHARE_H
#define WALLPROF_COLLECT_CPU_SHARE_H

#include "profile/profile.h"
#include "target/thread.h"

#define NO_SCHEDSTAT_NOTE                                                                          \
    "/proc has no schedstat here, so threads that waited for a CPU show as running"

/* What else is known of a sample. It decides which samples count as running, more than how many. */
enum cpu_evidence {
    EVIDENCE_NONE,
    EVIDENCE_ON_CPU, /* it was on a CPU a moment later */
    EVIDENCE_WOKEN,  /* it had not yet returned from a wait */
    EVIDENCE_QUEUED, /* it certainly had no CPU */
};

/* For one thread. Starts as {0}. */
struct cpu_share {
    struct thread_schedstat last;
    double ran, queued;    /* nanoseconds, since the first reading */
    double ready, running; /* samples in state R, and those of them that counted as running */
    bool counts_grew;      /* the counts have grown since the last sample */
};

/* Takes in a fresh reading. */
void cpu_share_update(struct cpu_share *share, struct thread_schedstat counts);
/* The same where the time since the last reading was the sampler's doing, and should not count. */
void cpu_share_skip(struct cpu_share *share, struct thread_schedstat counts);
/* Leaves out so many nanoseconds of a wait for a CPU, whose samples will not be judged. */
void cpu_share_discount(struct cpu_share *share, int64_t queued);

/* Gives STATE_RUNNING or STATE_RUNNABLE for the thread's next sample in state R. */
enum thread_state cpu_share_judge(struct cpu_share *share, enum cpu_evidence evidence);

#endif
