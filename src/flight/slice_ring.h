/* The newest slices of a recording, in bounded memory. Times are microseconds since it began. */
#ifndef WALLPROF_FLIGHT_SLICE_RING_H
#define WALLPROF_FLIGHT_SLICE_RING_H

#include "profile/profile.h"

struct slice_ring;

/* It holds at least the last `span`, unless that would take too much memory. */
NEVER_NULL struct slice_ring *slice_ring_new(int64_t span);
/* Accepts NULL. */
void slice_ring_free(struct slice_ring *ring);

/* Copies the slice, which follows the last. */
void slice_ring_add(struct slice_ring *ring, const struct profile *slice);
/* Whether more slices could push out some that are within the span. */
bool slice_ring_is_full(const struct slice_ring *ring);

/* Joins what it has from `from` on, to within a slice; with a note if the bound on memory has
 * taken some of that. NULL if it has nothing. */
struct profile *slice_ring_join(const struct slice_ring *ring, int64_t from);

#endif
