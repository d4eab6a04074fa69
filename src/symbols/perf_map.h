/* /tmp/perf-PID.map, in which a JIT compiler lists the code that it has made. */
#ifndef WALLPROF_SYMBOLS_PERF_MAP_H
#define WALLPROF_SYMBOLS_PERF_MAP_H

#include <stdio.h>

#include "symbols/dwarf/location.h"
#include "symbols/space/live_space.h"

/* The process's map, or NULL. One that another user owns, or that is older than the process, is
 * not its own. */
FILE *perf_map_open(const struct process_context *process);

enum {
    PERF_MAP_LINE_LIMIT = 4096,    /* a longer name is cut */
    PERF_MAP_SIZE_LIMIT = 1 << 30, /* the rest of a longer map is not read */
};

/* Starts with the first two members set. */
struct perf_map_reader {
    FILE *map;
    uint64_t end; /* the offset after the last whole line, which is the stream's position */

    /* The entry. */
    uint64_t offset, start, size;
    char *name;
    char line[PERF_MAP_LINE_LIMIT];
};

/* Steps to the next line that is an entry. */
bool perf_map_next(struct perf_map_reader *reader);

/* Names the sorted locations that the map covers. A later line overrides an earlier one. */
void perf_map_lookup(FILE *map, struct location *locations, size_t count);

#endif
