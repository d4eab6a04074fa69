/* The parts of one recording, which wait in little memory until all are there to be joined. */
#ifndef WALLPROF_PROFILE_PART_SET_H
#define WALLPROF_PROFILE_PART_SET_H

#include "profile/profile.h"

/* Starts as {0}. */
struct part_set {
    struct held_part *parts;
    size_t count, capacity;
    enum weight_unit unit;
    size_t run_count;
};

/* Whether the set has parts of the same recording. */
bool part_set_takes(const struct part_set *set, const struct profile *part);
/* Copies it. */
void part_set_add(struct part_set *set, const struct profile *part);
void part_set_free(struct part_set *set);

/* The rest need a set that is not empty. */

/* The `offset`, `started` and `duration` that the join will have. */
struct metadata part_set_extent(const struct part_set *set);
/* If the join would have too many runs to keep their times, turns the parts that are far from the
 * range into gaps. It is in seconds of the join, with 0 for no limit. Returns whether it did. */
bool part_set_narrow(struct part_set *set, double from, double to);
/* Leaves the set empty. */
NEVER_NULL struct profile *part_set_join(struct part_set *set);

#endif
