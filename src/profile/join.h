/* Parts of one recording as one timeline. */
#ifndef WALLPROF_PROFILE_JOIN_H
#define WALLPROF_PROFILE_JOIN_H

#include "profile/profile.h"

/* The parts have the same `meta.recording`, and may come in any order. Threads with the same number
 * become one, and a run that a boundary has split becomes one again. Time that several parts have
 * counts once; time that none has stays empty, as a gap with a note. Of a part that counts only in
 * part, the rounds, pauses and other sums are taken in proportion. `count` is at least 1. */
NEVER_NULL struct profile *profile_join(struct profile *const *parts, size_t count);

/* The same, for parts that are not all in memory at once. */
struct joiner;

/* It leaves out all before `from`, in microseconds since the recording began. Past `most_runs` it
 * keeps only totals, with a note. */
NEVER_NULL struct joiner *joiner_new(int64_t from, size_t most_runs);
/* The parts come in the order of part_order(). It keeps no pointer to one. */
void joiner_add(struct joiner *joiner, const struct profile *profile);
/* Frees the joiner, which must have been given a part. */
NEVER_NULL struct profile *joiner_finish(struct joiner *joiner);

/* Whether a profile from a file has all that a join relies on. */
bool profile_is_part(const struct profile *profile);
/* As for qsort(): by offset, and then the longer first. */
int part_order(const struct metadata *a, const struct metadata *b);

#endif
