/* A view, with all that the panes derive from it. A change of options makes a new scene. */
#ifndef WALLPROF_TUI_SCENE_H
#define WALLPROF_TUI_SCENE_H

#include "tui/outline.h"

struct scene {
    /* What the user asked for; the scene owns the strings. The view keeps full names, so that
     * the selection's can be shown, and `short_names` and `invert` may be changed in place. */
    struct view_options options;
    struct view view;
    double *ranks;                 /* how active each of its threads was */
    size_t cycle_count;            /* of threads that wait for each other, whatever the filters */
    struct diff *diff;             /* NULL without a base */
    const struct profile *profile; /* what the outlines' ids refer to: the diff's or the view's */
    struct outline *outlines[2];   /* by `inverted`; NULL until needed */
    char **short_names;            /* by string; likewise */
    struct scene *ancestor;        /* whose outlines are yet to be carried over; or NULL */
};

/* The profiles must outlive the scene. Returns NULL if they cannot give that view. */
struct scene *scene_open(const struct profile *profile, const struct profile *base,
                         const struct view_options *options, struct error *error);
/* Accepts NULL. */
void scene_close(struct scene *scene);

/* A new outline starts with its first thread's hot path open. */
NEVER_NULL struct outline *scene_outline(struct scene *scene, bool inverted);
/* Takes over what is open and selected in an older scene, and closes that. With the same profile,
 * this waits until an outline is needed. */
void scene_succeed(struct scene *scene, struct scene *old);

bool scene_is_empty(const struct scene *scene);

/* A function's name as it is to be shown. Valid for the life of the scene. */
const char *scene_name(struct scene *scene, string_id name);

static inline bool scene_has_states(const struct scene *scene)
{
    return scene->view.profile->traits & (HAS_STATES | ON_CPU_ONLY);
}

#endif
