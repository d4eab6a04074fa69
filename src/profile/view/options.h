/* What the user can ask of a view. */
#ifndef WALLPROF_PROFILE_VIEW_OPTIONS_H
#define WALLPROF_PROFILE_VIEW_OPTIONS_H

#include "profile/profile.h"
#include "profile/thread_filter.h"

/* With `wakers`, the frame between a sleeper's stack and its waker's. */
#define FRAME_NAME_WAKER "--"
/* With `runnable`, the frame that ends the stack of a thread that waits for a CPU. */
#define FRAME_NAME_RUNNABLE "[runnable: waiting for a CPU]"

enum diff_by {
    DIFF_BY_DEFAULT, /* time for two whole runs of a command, else share */
    DIFF_BY_TIME,
    DIFF_BY_SHARE,
};

/* {0} changes nothing. The strings belong to the caller. */
struct view_options {
    struct thread_filter threads;
    bool on_cpu, off_cpu;
    double from, to;            /* seconds since the start; 0 for no limit */
    const char *focus, *ignore; /* extended regular expressions on function names, or NULL */
    bool group, hide_idle;
    bool short_names, lines;
    bool kernel, wakers, runnable;
    bool wait_objects; /* ends a stack with a frame for what it waits on, as in "[mutex m]" */
    enum diff_by diff_by;
    bool diff_rest; /* the base is the profile itself, outside `from` and `to` */
    bool outside;   /* set only by options_for_base() */
    /* Left to whoever shows the view, since the stacks of a profile always run outermost first. */
    bool invert;
    /* Copies the source's tables whole, which is far quicker than interning what is used. Such a
     * view keeps unused stacks, and may have several runs for one activity, so it must not be
     * saved. */
    bool whole_tables;
};

/* What is applied to the base of a comparison. */
static inline struct view_options options_for_base(const struct view_options *options)
{
    struct view_options base = *options;
    base.outside = options->diff_rest && (options->from > 0 || options->to > 0);
    return base;
}

/* Whether the options choose among a thread's samples, or among threads by their samples. */
static inline bool options_drop_samples(const struct view_options *options)
{
    return options->on_cpu || options->off_cpu || options->from > 0 || options->to > 0 ||
           options->focus || options->ignore || options->hide_idle;
}

#endif
