/* Which image has each place in an address space, since when, and how often that changes. */
#ifndef WALLPROF_SYMBOLS_SPACE_MAPPING_HISTORY_H
#define WALLPROF_SYMBOLS_SPACE_MAPPING_HISTORY_H

#include "base/hash.h"
#include "symbols/space/image.h"

struct tenancy {
    const struct image *image;
    uint64_t since;          /* the generation of the space that found it here */
    int64_t swapped_at;      /* when it took another's place, or 0 */
    int64_t contested_until; /* images have been taking turns here */
};

/* Starts as {0}. */
struct tenancies {
    struct tenancy *items;
    size_t count, capacity;
    struct int_map by_start;
    int64_t contested_until; /* the latest of all */
};

/* Notes that the image's code is at `start` now. Returns the index in `items`, which lasts. */
size_t tenancies_note(struct tenancies *tenancies, uint64_t start, const struct image *image,
                      uint64_t generation, int64_t now);
void tenancies_free(struct tenancies *tenancies);

#endif
