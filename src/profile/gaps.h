/* Times in a join that has gaps. Without gaps, each of these is plain arithmetic. */
#ifndef WALLPROF_PROFILE_GAPS_H
#define WALLPROF_PROFILE_GAPS_H

#include "profile/profile.h"

/* The time from `start` to `end`, without the gaps. */
int64_t recorded_between(const struct profile *profile, int64_t start, int64_t end);
/* The moment at which `length` has been recorded since `start`. */
int64_t recorded_after(const struct profile *profile, int64_t start, int64_t length);

/* The unbroken time around a moment that is in no gap: from a gap's end or 0, to a gap's start or
 * the duration. */
int64_t recorded_since(const struct profile *profile, int64_t time);
int64_t recorded_until(const struct profile *profile, int64_t time);

#endif
