/* A profile as the user asked to see it. Reports, writers and the viewer all start from one. */
#ifndef WALLPROF_PROFILE_VIEW_VIEW_H
#define WALLPROF_PROFILE_VIEW_VIEW_H

#include "base/error.h"
#include "profile/view/options.h"

/* The filters that a sample passes, in order. The furthest one reached explains an empty view. */
enum view_stage {
    STAGE_NONE,
    STAGE_MATCHED, /* a thread's name is accepted */
    STAGE_SAMPLED, /* and it has samples */
    STAGE_IN_RANGE,
    STAGE_AWAKE,
    STAGE_IN_STATE,
    STAGE_SHOWN,
};

/* A pool that `group` has merged is one thread, whose runs are in no order and may overlap. A
 * group's pools belong to the first of its processes. */
struct view {
    struct view_options options;
    const struct profile *profile; /* with the options applied */
    const struct profile *base;    /* what --diff compares with, likewise; or NULL */
    size_t idle_threads;           /* how many `hide_idle` left out */

    const struct profile *source, *base_source; /* as they were given */
    struct profile *copy, *base_copy;           /* what the view owns; NULL if nothing changed */
    enum view_stage reached;                    /* the furthest that any sample came */
    const struct profile *out_of_range;         /* a source with no sample from `from` to `to` */
    uint32_t *shown_as; /* by thread of `source`: its index in `copy` plus 1, or 0 */
};

/* Finds what is wrong with the options whatever the profile, such as a bad expression. */
bool view_check_options(const struct view_options *options, struct error *error);
/* Fails if the options need what a source lacks. view_open() makes both of these checks. */
bool view_check_sources(const struct view *view, struct error *error);

/* Fails, saying so, if the options need what a profile lacks. `base` may be NULL. The profiles
 * must outlive the view, which the caller closes. */
bool view_open(struct view *view, const struct profile *profile, const struct profile *base,
               const struct view_options *options, struct error *error);
void view_close(struct view *view);

/* A run that the filters keep. */
struct kept_run {
    const struct thread *thread; /* of the source */
    const struct run *run;       /* likewise, but cut to `from` and `to` */
    const struct profile *shown; /* the view's profile, which is still growing */
    stack_id stack;              /* the run's stack there */
};

typedef void run_visitor(void *context, const struct kept_run *kept);

/* Opens a view without a base, and calls `visit` for each run that it keeps. */
bool view_open_visiting(struct view *view, const struct profile *profile,
                        const struct view_options *options, run_visitor *visit, void *context,
                        struct error *error);

/* The thread or pool of `profile` that shows a thread of `source`; NULL if it is left out. */
const struct thread *view_thread_of(const struct view *view, const struct thread *thread);

/* A view that is left with no samples opens all the same. This returns false for one, and says
 * which option left nothing. It also fails for a diff by share of a range that one side lacks. */
bool view_check_samples(const struct view *view, struct error *error);

/* Whether any frame has a source line, as `lines` needs. */
bool profile_has_lines(const struct profile *profile);

#endif
