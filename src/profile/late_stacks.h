/* The stack of a thread that waits for a CPU comes only when it gets one, which may be too late for
 * its slice. As it cannot move meanwhile, that wait gets the stack of the run after it. */
#ifndef WALLPROF_PROFILE_LATE_STACKS_H
#define WALLPROF_PROFILE_LATE_STACKS_H

#include "profile/profile.h"

/* Whether the run is such a wait. */
bool run_awaits_stack(const struct profile *profile, const struct run *run);

/* As profile_add_run(), and gives the run's stack to such a wait just before it. */
void add_run_with_late_stack(struct profile *profile, size_t index, const struct run *run);

#endif
