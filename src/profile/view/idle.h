/* Which threads --hide-idle leaves out. */
#ifndef WALLPROF_PROFILE_VIEW_IDLE_H
#define WALLPROF_PROFILE_VIEW_IDLE_H

#include "profile/view/lifetimes.h"
#include "profile/view/view.h"

/* A comparison must hide a wait on both sides or on neither, or it would seem to come or go. This
 * adds to `waits` those in which the profile's shown threads slept. */
void idle_note_shown_waits(struct int_map *waits, const struct profile *profile,
                           const struct view_options *options);

/* `in_range` has the thread's runs between `from` and `to`. One of `shown_waits` keeps it. */
bool idle_hides(const struct lifetimes *lifetimes, const struct thread *thread,
                const struct thread *in_range, const struct int_map *shown_waits);

#endif
