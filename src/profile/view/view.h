/* A profile as the user asked to see it. Reports, writers and the viewer all start from one. */
#ifndef WALLPROF_PROFILE_VIEW_VIEW_H
#define WALLPROF_PROFILE_VIEW_VIEW_H

#include "base/error.h"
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
    enum diff_by diff_by;
    /* Left to whoever shows the view, since the stacks of a profile always run outermost first. */
    bool invert;
    /* Takes the source's tables whole, which is far quicker than picking from them. Such a view
     * still holds the stacks that were left out, and may have several runs for one activity, so
     * it is for showing, never for saving. */
    bool whole_tables;
};

/* The tests that a sample passes on its way into a view, in their order. */
enum view_stage {
    STAGE_NONE,
    STAGE_NAMED,   /* a thread's name is accepted */
    STAGE_SAMPLED, /* and it has samples */
    STAGE_IN_RANGE,
    STAGE_AWAKE,
    STAGE_IN_STATE,
    STAGE_SHOWN,
};

/* A pool that `group` has merged is one thread, whose runs are in no order and may overlap. */
struct view {
    struct view_options options;
    const struct profile *profile; /* with the options applied */
    const struct profile *base;    /* what --diff compares with, likewise; or NULL */
    size_t idle_threads;           /* how many `hide_idle` left out */

    const struct profile *source, *base_source; /* as they were given */
    struct profile *copy, *base_copy;           /* what the view owns; NULL if nothing changed */
    enum view_stage reached;                    /* the furthest that any sample came */
    const struct profile *out_of_range;         /* a source with no sample from `from` to `to` */
};

/* Finds what is wrong with the options whatever the profile, such as a bad expression. */
bool view_check_options(const struct view_options *options, struct error *error);

/* Fails, saying so, if the options need what a profile lacks. `base` may be NULL. The profiles
 * must outlive the view, which the caller closes. */
bool view_open(struct view *view, const struct profile *profile, const struct profile *base,
               const struct view_options *options, struct error *error);
void view_close(struct view *view);

/* A view that is left with no samples opens all the same. This returns false for one, and says
 * which option left nothing. So it does for shares of a range that only one side has. */
bool view_check_samples(const struct view *view, struct error *error);

/* Whether any frame has a source line, as `lines` needs. */
bool profile_has_lines(const struct profile *profile);

#endif
