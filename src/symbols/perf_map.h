/* /tmp/perf-PID.map, in which a JIT compiler lists the code that it has made. */
#ifndef WALLPROF_SYMBOLS_PERF_MAP_H
#define WALLPROF_SYMBOLS_PERF_MAP_H

#include <stdio.h>

#include "symbols/dwarf/location.h"
#include "symbols/space/live_space.h"

/* The process's map, or NULL. One that another user owns, or that is older than the process, is
 * not its own. */
FILE *perf_map_open(const struct process_context *process);

/* Names the sorted locations that the map covers. A later line overrides an earlier one. */
void perf_map_lookup(FILE *map, struct location *locations, size_t count);

#endif
