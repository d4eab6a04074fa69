/* Copies a profile with the options of a view applied. */
#ifndef WALLPROF_PROFILE_VIEW_APPLY_H
#define WALLPROF_PROFILE_VIEW_APPLY_H

#include "base/error.h"
#include "profile/view/options.h"

struct applied {
    struct profile *profile; /* the caller frees it; NULL if the options change nothing */
    size_t idle_threads;
    enum view_stage reached;
};

/* The source must have what the options need. For `shown_sleeps` see idle.h. Fails only on a bad
 * regular expression. */
bool apply_options(struct applied *out, const struct profile *source,
                   const struct view_options *options, const struct int_map *shown_sleeps,
                   struct error *error);

#endif
