/* Finds when a thread that usually moves stayed in one wait, or in one piece of work. */
#ifndef WALLPROF_ANALYSIS_STALLS_H
#define WALLPROF_ANALYSIS_STALLS_H

#include "analysis/causes.h"
#include "analysis/meanwhile.h"
#include "analysis/stretches.h"
#include "base/error.h"
#include "profile/view/options.h"

/* In seconds. */
#define DEFAULT_STALL 0.2

/* Threads that stalled in one place at one time. */
struct stall {
    int64_t start, end; /* microseconds since the profile began */
    bool from_start;    /* it may have begun before the recording, */
    bool to_end;        /* or gone on after it */
    stack_id work;      /* ends in the function, if it is one call; 0 if it is one wait */
    double cost;        /* microseconds, summed over the threads */
    double weight;      /* the same in the profile's unit */
    uint64_t key;       /* the doing_key() of most of it */
    struct doing stalled;
    const struct thread **threads; /* all `stalled.thread_count` of them */
    struct stretch *stretches;     /* one for each of those */

    /* Only the costliest few hundred stalls have these, and the costliest in each place. */
    struct cause_list causes;
    struct doing meanwhile[MOST_MEANWHILE];
    size_t meanwhile_count;
};

/* By start. */
struct stall_list {
    struct stall *stalls;
    size_t count, capacity;
    size_t lifelong; /* threads that stayed in one wait throughout, which is no stall */
};

/* Fails, saying so, if the profile has no times or was saved with --group. */
bool stalls_check_profile(const struct profile *profile, struct error *error);

/* The stalls of at least `shortest` seconds in the judge's profile, among the threads, times and
 * functions that the options keep. They must have passed view_check_options(). Empty for a profile
 * that fails the check above. The caller frees the list. */
struct stall_list stalls_find(struct time_judge *judge, const struct view_options *options,
                              double shortest);
/* The same, for a narrower query. */
struct stall_list stalls_query(struct time_judge *judge, const struct view_options *options,
                               const struct stretch_query *query);
void stalls_free(struct stall_list *list);

#endif
