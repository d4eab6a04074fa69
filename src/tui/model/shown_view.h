/* The view on the screen, with the data that the panes share. A change of options replaces it. */
#ifndef WALLPROF_TUI_MODEL_SHOWN_VIEW_H
#define WALLPROF_TUI_MODEL_SHOWN_VIEW_H

#include "tui/model/lazy_tree.h"

struct shown_view {
    /* What the user asked for. `view` keeps full names, so that the selection's can be shown, and
     * `short_names` and `invert` may be changed in place. */
    struct view_options options;
    struct view view;
    double *ranks;                 /* how active each of its threads was */
    size_t deadlock_count;         /* in the whole profile, whatever the filters */
    bool empty;                    /* the view has no samples */
    struct diff *diff;             /* NULL without a base */
    const struct profile *profile; /* what the trees' ids refer to: the diff's or the view's */
    struct lazy_tree *trees[2];    /* by `inverted`; NULL until needed */
    char **short_names;            /* by string; likewise */
    uint8_t *search_cache;         /* by string: 0 if not yet tested, else 1 + whether it matches */
    struct shown_view *previous;   /* whose open nodes and cursors are yet to be copied; or NULL */
};

/* The profiles and the options' strings must outlive it. Returns NULL if view_open() fails. */
struct shown_view *shown_view_open(const struct profile *profile, const struct profile *base,
                                   const struct view_options *options, struct error *error);
/* Accepts NULL. */
void shown_view_close(struct shown_view *shown);

/* A new tree starts with its first thread's hot path open. */
NEVER_NULL struct lazy_tree *shown_view_tree(struct shown_view *shown, bool inverted);
/* Takes over what is open and selected in an older shown view, and closes that. With the same
 * profile, this waits until a tree is needed. */
void shown_view_inherit(struct shown_view *shown, struct shown_view *old);

/* A function's name as it is to be shown. Valid until shown_view_close(). */
const char *shown_view_name(struct shown_view *shown, string_id name);

static inline bool shown_view_has_states(const struct shown_view *shown)
{
    return shown->view.profile->traits & (HAS_STATES | ON_CPU_ONLY);
}

#endif
