/* What a profile says, after its last round, of what it lacks and of why it ended. */
#ifndef WALLPROF_RECORD_CLOSING_NOTES_H
#define WALLPROF_RECORD_CLOSING_NOTES_H

#include "record/record_options.h"
#include "record/seccomp_watch.h"
#include "record/target_set.h"

/* The processes that were not recorded. Not for a gdbserver's target. */
void closing_note_left_out(const struct record_options *options, const struct target_set *targets);
/* Only the children among those, for a copy of a recording that goes on. */
void closing_note_children(const struct record_options *options, const struct target_set *targets,
                           struct profile *profile);

/* The samples that stand for several rounds, or have no stack. */
void closing_note_samples(struct collector *collector);

/* For a recording that has run out of targets, once its duration is set: also ends the first
 * target. Returns the reason, for the closing line. */
const char *closing_note_end(const struct record_options *options, struct collector *collector,
                             const struct target_set *targets, const struct seccomp_watch *seccomp);

#endif
