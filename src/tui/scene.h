/* The view on the screen, with the data that the panes share. Changing an option makes a new one.
 */
#ifndef WALLPROF_TUI_SCENE_H
#define WALLPROF_TUI_SCENE_H

#include "tui/outline.h"

struct scene {
    /* What the user asked for; the scene owns the strings. The view keeps full names, so that
     * the selection's can be shown, and `short_names` and `invert` may be changed in place. */
    struct view_options options;
    struct view view;
    double *ranks;                 /* how active each of its threads was */
    size_t deadlock_count;         /* in the whole profile, whatever the filters */
    bool empty;                    /* the view has no samples */
    struct diff *diff;             /* NULL without a base */
    const struct profile *profile; /* what the outlines' ids refer to: the diff's or the view's */
    struct outline *outlines[2];   /* by `inverted`; NULL until needed */
    char **short_names;            /* by string; likewise */
    uint8_t *search_cache;         /* by string: 0 if not yet tested, else 1 + whether it matches */
    struct scene *previous;        /* whose open nodes and cursors are yet to be copied; or NULL */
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
void scene_inherit(struct scene *scene, struct scene *old);

/* A function's name as it is to be shown. Valid for the life of the scene. */
const char *scene_name(struct scene *scene, string_id name);

static inline bool scene_has_states(const struct scene *scene)
{
    return scene->view.profile->traits & (HAS_STATES | ON_CPU_ONLY);
}

#endif
