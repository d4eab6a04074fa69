/* A view as the folded stacks and the flame graph see it: under each thread's name, or each
 * pool's in a comparison, the runs of one side or two. */
#ifndef WALLPROF_FORMAT_BRANCHES_H
#define WALLPROF_FORMAT_BRANCHES_H

#include "analysis/diff.h"

enum side {
    SIDE_BASE,
    SIDE_NOW,
    SIDE_COUNT,
};

struct branch {
    char *name;                             /* NULL where there are no threads */
    const struct thread *sides[SIDE_COUNT]; /* a side that is missing has no runs */
};

struct branches {
    const struct profile *profile; /* has the stacks of all runs */
    struct branch *items;
    size_t count;
    struct diff diff; /* without a profile unless the view has a base */
};

/* The view must outlive them. */
void branches_open(struct branches *branches, const struct view *view);
void branches_close(struct branches *branches);

#endif
