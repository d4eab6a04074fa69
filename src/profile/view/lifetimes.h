/* Tells the threads that came and went within a recording from those that were there for it. */
#ifndef WALLPROF_PROFILE_VIEW_LIFETIMES_H
#define WALLPROF_PROFILE_VIEW_LIFETIMES_H

#include "profile/profile.h"

/* Merged recordings begin and end at different times, so each process has its own. */
struct lifetimes {
    const struct profile *profile;
    struct int_map starts, ends; /* by pid */
};

/* The profile must outlive them. */
void lifetimes_open(struct lifetimes *lifetimes, const struct profile *profile);
/* Accepts {0}. */
void lifetimes_close(struct lifetimes *lifetimes);

/* Whether a thread of the profile was born and ended within the recording. False without times. */
bool thread_is_transient(const struct lifetimes *lifetimes, const struct thread *thread);

#endif
