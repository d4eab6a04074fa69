/* Makes the profile that a view shows. */
#ifndef WALLPROF_PROFILE_VIEW_DERIVE_H
#define WALLPROF_PROFILE_VIEW_DERIVE_H

#include "profile/view/view.h"

/* Whether the options would change anything in this profile. */
bool derive_is_needed(const struct profile *source, const struct view_options *options);

struct derived {
    struct profile *profile; /* the caller frees it */
    size_t idle_threads;
    enum view_stage reached;
};

/* The profile must have what the options need. For `shown_waits` see idle.h. Fails only on a bad
 * expression. */
bool derive_profile(struct derived *out, const struct profile *source,
                    const struct view_options *options, const struct int_map *shown_waits,
                    struct error *error);

/* Whether the options choose among a thread's samples, or among threads by their samples. */
bool derive_drops_samples(const struct view_options *options);

#endif
