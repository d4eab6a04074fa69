/* -m and -x, for recording and for viewing alike. */
#ifndef WALLPROF_PROFILE_THREAD_FILTER_H
#define WALLPROF_PROFILE_THREAD_FILTER_H

#include <stdbool.h>
#include <stddef.h>

/* Each is a comma-separated list of substrings of thread names, or NULL. */
struct thread_filter {
    const char *match;
    const char *exclude;
};

bool thread_filter_accepts(const struct thread_filter *filter, const char *name);
/* For a thread that goes by several names: its own, and its process's. -m needs one of them to
 * match, and -x none. */
bool thread_filter_accepts_names(const struct thread_filter *filter, const char *const *names,
                                 size_t count);

#endif
