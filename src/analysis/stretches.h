/* Finds the long stretches in one thread's time: in one wait, or in one call of a function. */
#ifndef WALLPROF_ANALYSIS_STRETCHES_H
#define WALLPROF_ANALYSIS_STRETCHES_H

#include "profile/view/time_use.h"

struct stretch {
    const struct thread *thread;
    size_t first, last; /* its runs, both included */
    int64_t start, end;
    stack_id call; /* for a piece of work: what all its stacks begin with. 0 for one wait. */
};

/* Starts as {0}; the caller frees `items`. */
struct stretch_list {
    struct stretch *items;
    size_t count, capacity;
};

/* Adds those of at least `shortest` microseconds. The judge's profile must have times. */
void stretches_find(struct stretch_list *list, struct time_judge *judge,
                    const struct thread *thread, int64_t shortest);

/* The most by which a time in the profile may be off, in microseconds. */
int64_t timing_error(const struct profile *profile);

#endif
