/* Which image is mapped at each address of a process, since when, and how often that changes. */
#ifndef WALLPROF_SYMBOLS_SPACE_MAPPING_HISTORY_H
#define WALLPROF_SYMBOLS_SPACE_MAPPING_HISTORY_H

#include "base/hash.h"
#include "symbols/space/image.h"

struct history_entry {
    const struct image *image;
    uint64_t since;         /* the generation of the space that found it here */
    int64_t swapped_at;     /* when it replaced another, or 0 */
    int64_t unstable_until; /* another swap is likely until then */
};

/* Starts as {0}. */
struct mapping_history {
    struct history_entry *entries;
    size_t count, capacity;
    struct int_map by_start;
    int64_t unstable_until; /* the latest of all */
};

/* Notes that the image's code is at `start` now. Returns the index in `entries`, which lasts. */
size_t mapping_history_note(struct mapping_history *history, uint64_t start,
                            const struct image *image, uint64_t generation, int64_t now);
void mapping_history_free(struct mapping_history *history);

#endif
