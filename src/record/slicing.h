/* A recording that is taken in slices: makes each one a whole profile, with its own clock time,
 * limits and notes, and then has the collector forget it. */
#ifndef WALLPROF_RECORD_SLICING_H
#define WALLPROF_RECORD_SLICING_H

#include "record/cpu_pressure.h"
#include "record/target_set.h"

struct slicing;

/* At time 0 of the profile. The notes so far hold for the whole recording, and go in every slice.
 * A later note goes in the slice of its time. */
NEVER_NULL struct slicing *slicing_start(struct target_set *targets, struct cpu_pressure *pressure);

/* These accept NULL. */
void slicing_free(struct slicing *slicing);
/* After each round, and after each look at the targets between rounds. */
void slicing_note_round(struct slicing *slicing);
void slicing_note_look(struct slicing *slicing);
/* The time since the last round has no samples, and the next round must not stand for it. */
void slicing_skip(struct slicing *slicing);
/* The same after Ctrl-Z, with a note. */
void slicing_note_suspension(struct slicing *slicing);
/* After the last round, once the profile has its duration. */
void slicing_stop(struct slicing *slicing);

/* As recorder_time() and recorder_take_slice(). */
int64_t slicing_time(const struct slicing *slicing);
struct profile *slicing_take(struct slicing *slicing, int64_t until,
                             struct symbol_sources **sources);

#endif
