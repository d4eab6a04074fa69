/* The last slices of a recording as one growing profile, with what the analysis of stalls needs.
 * Adding a slice costs only as much as that slice, where a join would copy all of them again. */
#ifndef WALLPROF_FLIGHT_STALLS_RECENT_H
#define WALLPROF_FLIGHT_STALLS_RECENT_H

#include "profile/profile.h"

/* Starts as {0}. */
struct recent {
    struct profile *profile;  /* NULL before the first slice */
    struct int_map threads;   /* from a number to the index */
    struct int_map processes; /* from a pid to the index of the last that had it */
    size_t run_count;
};

/* The slice follows the last. */
void recent_add(struct recent *recent, const struct profile *slice);
/* Keeps the last `span` microseconds, and less of the busiest threads if that leaves more than
 * `most_runs`. All ids and indexes change. */
void recent_trim(struct recent *recent, int64_t span, size_t most_runs);
void recent_free(struct recent *recent);

/* The thread with that number, or NULL. It has a run. */
const struct thread *recent_thread(const struct recent *recent, uint32_t number);

#endif
