/* The outermost level of folded stacks and of the flame graph: a name for each thread, or for each
 * pool in a comparison, with its runs on each side. */
#ifndef WALLPROF_FORMAT_COMMON_THREAD_ROOTS_H
#define WALLPROF_FORMAT_COMMON_THREAD_ROOTS_H

#include "analysis/diff.h"

enum side {
    SIDE_BASE,
    SIDE_NOW,
    SIDE_COUNT,
};

struct thread_root {
    char *name;                             /* NULL where there are no threads */
    const struct thread *sides[SIDE_COUNT]; /* a side that is missing has no runs */
};

struct thread_roots {
    const struct profile *profile; /* has the stacks of all runs */
    struct thread_root *items;
    size_t count;
    struct diff diff; /* without a profile unless the view has a base */
};

/* The view must outlive them. */
void thread_roots_open(struct thread_roots *roots, const struct view *view);
void thread_roots_close(struct thread_roots *roots);

#endif
