/* When processes lived, and which threads were started for one piece of work. */
#ifndef WALLPROF_PROFILE_VIEW_LIFETIMES_H
#define WALLPROF_PROFILE_VIEW_LIFETIMES_H

#include "profile/profile.h"

struct lifetime {
    int64_t start, end;
    bool has_children;
    size_t threads;
};

/* By process: the time from its first run to its last. Merged recordings begin and end at different
 * times. The caller frees them. */
struct lifetime *process_lifetimes(const struct profile *profile);

/* Whether a thread, which must have a run, started and exited within the recording, alone or with a
 * process that has no children. */
bool thread_is_transient(const struct profile *profile, const struct lifetime *processes,
                         const struct thread *thread);

#endif
