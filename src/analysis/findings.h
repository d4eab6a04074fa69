/* The diagnosis of --why: where a profile's time went, and because of whom. */
#ifndef WALLPROF_ANALYSIS_FINDINGS_H
#define WALLPROF_ANALYSIS_FINDINGS_H

#include "analysis/deadlocks.h"
#include "analysis/stalls.h"

enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_WAIT,
    FINDING_STALL,
    FINDING_QUEUED, /* for a CPU */
    FINDING_BUSY,
    FINDING_STOPPED,
    FINDING_PLACE, /* much time in one function, in a profile that cannot tell how it was spent */
};

/* All ids and pointers are of the profile that was analysed. Sums are in its unit of weight. */
struct finding {
    enum finding_kind kind;
    double cost;        /* over all its threads */
    struct doing doing; /* who, where, and on what: the evidence to show */
    int64_t start, end; /* of a stall or a deadlock, or else of `doing.run`; in microseconds */

    /* The rest is for report/why.c. */
};

struct findings {
    const struct profile *profile;
    struct time_judge *judge;
    struct finding *items; /* deadlocks, then the costliest first */
    size_t count, capacity;
    struct stall_list stalls; /* all of DEFAULT_STALL or more */
    struct deadlock_list deadlocks;
    size_t thread_count, idle_threads;
};

/* Looks at the threads, times and functions that the options keep; a cause may lie outside them.
 * Fails only for options that the profile cannot serve. The profile must outlive the findings. */
bool findings_open(struct findings *findings, const struct profile *profile,
                   const struct view_options *options, struct error *error);
void findings_close(struct findings *findings);

#endif
