/* Which threads --hide-idle leaves out. */
#ifndef WALLPROF_PROFILE_VIEW_IDLE_H
#define WALLPROF_PROFILE_VIEW_IDLE_H

#include "profile/view/options.h"
#include "profile/view/time_use.h"

/* Whether a thread of the judge's profile is idle throughout `in_range`, which has its runs between
 * `from` and `to`. The holder of a contended lock is kept, as are a transient thread and one that
 * sleeps in one of `shown_sleeps`, which may be NULL. */
bool idle_hides(struct time_judge *judge, const struct thread *thread,
                const struct thread *in_range, const struct int_map *shown_sleeps);

/* Adds to `sleeps` the stacks in which the profile's shown threads slept. A comparison must hide a
 * sleep on both sides or on neither, or it would seem to be new or gone. */
void idle_add_shown_sleeps(struct int_map *sleeps, const struct profile *profile,
                           const struct view_options *options);

/* How many of the threads that -m and -x accept would be hidden, over the whole time. */
uint64_t idle_count(const struct profile *profile, const struct view_options *options);

#endif
