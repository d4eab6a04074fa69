/* Which of a recording's processes the later steps of a bundle work on. */
#ifndef WALLPROF_BUNDLE_TARGETS_H
#define WALLPROF_BUNDLE_TARGETS_H

#include "bundle/contents.h"

/* The caller frees `targets`. */
struct target_list {
    const struct target **targets;
    size_t count, capacity;
};

/* Whether it is on this machine, was sampled to the end, and still has its pid. */
bool bundle_target_lives(const struct bundle *self, const struct target *target);

/* The same; if not, says so in the step. */
bool bundle_can_reach(const struct bundle *self, const struct target *target, struct step *step);

/* Those that live: the first target, then the others, busiest first. */
struct target_list bundle_live_targets(const struct bundle *self);

#endif
