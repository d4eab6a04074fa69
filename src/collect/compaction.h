/* For a recording without an end: drops from the collector's tables what only past slices used. */
#ifndef WALLPROF_COLLECT_COMPACTION_H
#define WALLPROF_COLLECT_COMPACTION_H

#include "collect/collector.h"
#include "collect/ids/renumbering.h"

/* Between rounds, after a slice that ended at `taken`, in microseconds of the profile. It does
 * nothing until the tables have doubled, or some seconds have passed. Then `collector->profile`
 * stays where it is and its threads keep their numbers, but every id, index and text of it changes:
 * `renumber` must replace those that the recorder and the engine hold.
 *
 * Released targets that ended before `taken` are freed, unless their process is still referred to,
 * and the others move up in `collector->targets`. Of the first two, only the address spaces are
 * freed, so that `target_count` still tells whether there have been several. Unused images are
 * freed too. */
void collector_compact(struct collector *collector, int64_t taken, id_renumberer *renumber,
                       void *holder);

/* The same at once. It takes over `fresh`, a profile without runs, for the new tables. */
void collector_compact_into(struct collector *collector, struct profile *fresh, int64_t taken,
                            id_renumberer *renumber, void *holder);

#endif
