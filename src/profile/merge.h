/* Several profiles as one. */
#ifndef WALLPROF_PROFILE_MERGE_H
#define WALLPROF_PROFILE_MERGE_H

#include "base/error.h"
#include "profile/profile.h"

/* Returns a new profile with the threads of all, numbered anew, and the traits that all have.
 * Among profiles with threads, one without becomes a thread named "input N".
 * Processes stay apart, unless two inputs have one and the same.
 * They lie on one clock where merge_start() allows it.
 * Samples are converted to time where units differ and the sampling interval is known. Returns
 * NULL if the weights cannot be added up. `count` is at least 1. */
struct profile *profile_merge(struct profile *const *profiles, size_t count, struct error *error);

#endif
