/* The outermost levels of folded stacks and of the flame graph: names for each thread, or for each
 * pool in a comparison, with its runs on each side. */
#ifndef WALLPROF_FORMAT_COMMON_THREAD_ROOTS_H
#define WALLPROF_FORMAT_COMMON_THREAD_ROOTS_H

#include "analysis/diff.h"
#include "analysis/process_list.h"

enum side {
    SIDE_BASE,
    SIDE_NOW,
    SIDE_COUNT,
};

struct thread_root {
    const char *process; /* NULL unless there are several */
    char *name;          /* NULL where there are no threads, or it would only repeat the process */
    const struct thread *sides[SIDE_COUNT]; /* a side that is missing has no runs */
};

struct thread_roots {
    const struct profile *profile; /* has the stacks of all runs */
    struct thread_root *items;
    size_t count;
    struct process_list processes;
    struct diff diff; /* without a profile unless the view has a base */
};

enum root_naming {
    ROOTS_FOR_TOOLS,  /* each process by its name, with its pid only if others have that name */
    ROOTS_FOR_PEOPLE, /* each by its caption, and a crowd as one */
};

/* The view must outlive them. */
void thread_roots_open(struct thread_roots *roots, const struct view *view,
                       enum root_naming naming);
void thread_roots_close(struct thread_roots *roots);

#endif
