/* Where the inputs of a merge lie in time. */
#ifndef WALLPROF_PROFILE_MERGE_TIMES_H
#define WALLPROF_PROFILE_MERGE_TIMES_H

#include "profile/profile.h"

/* When the first began, if they belong on one clock: all were running at one moment, or all are
 * from flight recorders. Else 0, and each starts at time 0. */
int64_t merge_start(struct profile *const *profiles, size_t count);

/* Sets the gaps and the unsampled time of a merge that has its start and duration. */
void merge_gaps(struct profile *merged, struct profile *const *profiles, size_t count);

#endif
