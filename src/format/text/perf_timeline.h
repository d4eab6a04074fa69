/* Lays perf's samples out in time, for as long as that takes little memory. */
#ifndef WALLPROF_FORMAT_TEXT_PERF_TIMELINE_H
#define WALLPROF_FORMAT_TEXT_PERF_TIMELINE_H

#include "format/text/import.h"

enum {
    PERF_MOST_TIMED_RUNS = 500000
};

/* Adds a run whose start counts from the first sample; it is negative if unknown. The thread's run
 * before it is shortened if the two overlap. */
void perf_timeline_add(struct import *import, size_t thread, const struct run *run);

#endif
