/* Corrects the share of a thread's samples in state R ("ready") to match the kernel's schedstat.
 *
 * Where CPUs are short, wallprof does not sample at random moments. It gets a CPU when the target
 * gives one up, and so sees too much sleep; or it takes the CPU from the target, and sees too
 * little. A sample of the excess kind is then replaced by a recent one of the other kind. */
#ifndef WALLPROF_ENGINE_NATIVE_READY_SHARE_H
#define WALLPROF_ENGINE_NATIVE_READY_SHARE_H

#include "profile/profile.h"
#include "target/thread.h"

enum ready_bias {
    BIAS_NONE,
    BIAS_TOO_FEW,
    BIAS_TOO_MANY,
};

/* For one thread. Starts as {0}. */
struct ready_share {
    uint64_t last;        /* its time in state R so far, in nanoseconds */
    int64_t changed_at;   /* the end of the last run in which that grew */
    double time, elapsed; /* in that state and in all, with exponential decay */
    double ready, samples;
    enum ready_bias bias;

    struct activity last_wait, last_ready;
    unsigned repeats_left; /* of `last_ready` */
    bool corrected_last;
};

/* Counts the thread's next run, without correcting it: for one that has no stack of its own. */
void ready_share_count(struct ready_share *share, struct thread_schedstat counts,
                       const struct run *run);

/* Leaves out so many nanoseconds in state R, whose samples were counted here as asleep. */
void ready_share_discount(struct ready_share *share, int64_t time);

/* Whether no sample of a sleep that lasts is corrected from this time of the profile on. */
bool ready_share_is_settled(const struct ready_share *share, int64_t time);

/* Counts any other run. If it is of `one_round`, its activity may be replaced by an earlier one. */
void ready_share_correct(struct ready_share *share, struct thread_schedstat counts, struct run *run,
                         bool one_round);

#endif
