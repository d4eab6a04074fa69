/* Fits a profile to the reader's limits, so that wallprof can open whatever it saves. */
#ifndef WALLPROF_FORMAT_SHRINK_H
#define WALLPROF_FORMAT_SHRINK_H

#include "base/error.h"
#include "profile/profile.h"

/* Sets `*shrunk` to NULL if the profile fits, and else to a copy that does, which the caller frees.
 * The copy has the same total weight. Each loss is told in a warning and in its notes. */
bool shrink_to_limits(const struct profile *profile, struct profile **shrunk, struct error *error);

#endif
