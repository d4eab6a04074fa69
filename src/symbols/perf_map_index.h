/* What has been read of a perf map, so that each later lookup reads only its new lines. */
#ifndef WALLPROF_SYMBOLS_PERF_MAP_INDEX_H
#define WALLPROF_SYMBOLS_PERF_MAP_INDEX_H

#include <time.h>

#include "symbols/perf_map.h"

/* Starts as {0}. Its memory follows the code that is in use: a line that is overridden goes. */
struct perf_map_index {
    void *ranges;      /* a tree for tsearch(), without overlaps */
    uint64_t end;      /* of the last line that was read */
    uint64_t end_hash; /* of the bytes before that */
    off_t size;
    struct timespec modified;
};

/* Leaves it empty and usable. */
void perf_map_index_free(struct perf_map_index *index);

/* As perf_map_lookup(), for the same file each time. One that was written anew is read anew. */
void perf_map_index_lookup(struct perf_map_index *index, FILE *map, struct location *locations,
                           size_t count);

#endif
