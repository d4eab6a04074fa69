/* The newest slices of a recording, in bounded memory. Times are microseconds since it began. */
#ifndef WALLPROF_FLIGHT_RING_H
#define WALLPROF_FLIGHT_RING_H

#include "profile/profile.h"

struct ring;

/* It holds at least the last `span`, unless that would take too much memory. */
NEVER_NULL struct ring *ring_new(int64_t span);
/* Accepts NULL. */
void ring_free(struct ring *ring);

/* Copies the slice, which follows the last. */
void ring_add(struct ring *ring, const struct profile *slice);
/* Whether more slices could push out some that are within the span. */
bool ring_is_at_limit(const struct ring *ring);

/* Joins what it has from `from` on, to within a slice; with a note if the bound on memory has
 * taken some of that. NULL if it has nothing. */
struct profile *ring_join(const struct ring *ring, int64_t from);

#endif
