/* For a recording without an end: drops from the collector's tables what only past slices used. */
#ifndef WALLPROF_COLLECT_COMPACTION_H
#define WALLPROF_COLLECT_COMPACTION_H

#include "collect/collector.h"

/* From the collector's old ids to its new ones. */
struct renumbering;

/* Replaces each id of the profile, and each index of a thread, that `holder` keeps. */
typedef void id_renumberer(void *holder, struct renumbering *renumbering);

/* Between rounds, after a slice that ended at `taken`, in microseconds of the profile. It does
 * nothing until the tables have grown enough. Afterwards `collector->profile` may be another, whose
 * threads have kept their numbers. Targets that ended before `taken`, except the first, may be
 * freed, and so may the images that only they mapped. */
void collector_compact(struct collector *collector, int64_t taken, id_renumberer *renumber,
                       void *holder);

#endif
