/* Which threads --hide-idle leaves out. */
#ifndef WALLPROF_PROFILE_VIEW_IDLE_H
#define WALLPROF_PROFILE_VIEW_IDLE_H

#include "profile/view/options.h"

/* Whether it slept in one stack throughout, and not on a lock or in a write. False where states are
 * unknown, or the stack is cut too short to rule out a lock. */
bool thread_is_idle(const struct profile *profile, const struct thread *thread);

struct lifetime {
    int64_t start, end;
    bool has_children;
};

/* By process: the time from its first run to its last. Merged recordings begin and end at different
 * times. The caller frees them. */
struct lifetime *process_lifetimes(const struct profile *profile);

/* Whether a thread is idle in `in_range`, which has its runs between `from` and `to`. One that
 * started and exited within the recording is kept, alone or with a process that has no children;
 * and so is one that sleeps in one of `shown_sleeps`, which may be NULL. */
bool idle_hides(const struct profile *profile, const struct lifetime *processes,
                const struct thread *thread, const struct thread *in_range,
                const struct int_map *shown_sleeps);

/* Adds to `sleeps` the stacks in which the profile's shown threads slept. A comparison must hide a
 * sleep on both sides or on neither, or it would seem to be new or gone. */
void idle_add_shown_sleeps(struct int_map *sleeps, const struct profile *profile,
                           const struct view_options *options);

/* How many of the threads that -m and -x accept would be hidden, over the whole time. */
uint64_t idle_count(const struct profile *profile, const struct view_options *options);

#endif
