/* Parts of one recording as one timeline. */
#ifndef WALLPROF_PROFILE_JOIN_H
#define WALLPROF_PROFILE_JOIN_H

#include "profile/profile.h"

/* The parts have the same `meta.recording`, and may come in any order. Threads with the same number
 * become one, and a run that a boundary has split becomes one again. Time that several parts have
 * counts once; time that none has stays empty, with a note. `count` is at least 1. */
NEVER_NULL struct profile *profile_join(struct profile *const *parts, size_t count);

#endif
