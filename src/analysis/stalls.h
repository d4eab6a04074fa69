/* Finds when a thread that usually moves stayed in one wait, or in one piece of work. */
#ifndef WALLPROF_ANALYSIS_STALLS_H
#define WALLPROF_ANALYSIS_STALLS_H

#include "base/error.h"
#include "profile/view/options.h"
#include "profile/view/time_use.h"

/* In seconds. */
#define DEFAULT_STALL 0.2

enum {
    MOST_MEANWHILE = 3
};

/* Threads that did one thing. All ids and pointers are of the profile that was analysed. */
struct doing {
    const struct thread *thread; /* the one that did it longest */
    const struct run *run;       /* its longest run of that, which gives the stack and the wait */
    size_t thread_count;
    enum time_use use;
    stack_id site; /* the part of the stack that ends in the function to name */
};

/* Threads that stalled in one place at one time. */
struct stall {
    int64_t start, end; /* microseconds since the profile began */
    bool from_start;    /* it may have begun before the recording, */
    bool to_end;        /* or gone on after it */
    double cost;        /* microseconds, summed over the threads */
    struct doing stalled;
    const struct thread **threads; /* all `stalled.thread_count` of them */
    /* What other threads did for most of that time, and not as a rule; the likeliest cause first.
     */
    struct doing meanwhile[MOST_MEANWHILE];
    size_t meanwhile_count;
};

/* By start. */
struct stall_list {
    struct stall *stalls;
    size_t count, capacity;
};

/* Fails, saying so, if the profile has no times or was saved with --group. */
bool stalls_check_profile(const struct profile *profile, struct error *error);

/* The stalls of at least `shortest` seconds in the judge's profile, among the threads, times and
 * functions that the options keep. They must have passed view_check_options(). Empty for a profile
 * that fails the check above. The caller frees the list. */
struct stall_list stalls_find(struct time_judge *judge, const struct view_options *options,
                              double shortest);
void stalls_free(struct stall_list *list);

#endif
