/* For a recording without an end: takes the collector's runs out, a slice at a time. Times are
 * microseconds of the collector's profile. */
#ifndef WALLPROF_COLLECT_SLICE_H
#define WALLPROF_COLLECT_SLICE_H

#include "collect/process_log.h"
#include "collect/round_log.h"

/* Starts as {collector}. It holds no id of the collector's, so that may be compacted. */
struct slicer {
    struct collector *collector;
    int64_t taken; /* the end of the last slice */
    struct round_log rounds;
    struct process_log processes;
};

/* After each round. */
void slicer_note_round(struct slicer *slicer);
/* Between rounds: the time from the last one until `time` has no samples. */
void slicer_skip(struct slicer *slicer, int64_t time);

/* The last time, up to `time`, at which a slice can end. Samples are whole, so for them that is the
 * end of a round. */
int64_t slicer_last_end(const struct slicer *slicer, int64_t time);

/* Takes out all from `taken` to `end`, which is later. The engine must have handed that over. The
 * result has the tables that it uses, and the collector's metadata with its own offset, duration,
 * rounds and pauses. It has no notes. `sources` may be NULL. If `end` is under 50 ms ago,
 * collector_add() may take the rest of a split wait for a brief one, and mark that as renewed. */
NEVER_NULL struct profile *slicer_take(struct slicer *slicer, int64_t end,
                                       struct symbol_sources **sources);
void slicer_free(struct slicer *slicer);

#endif
