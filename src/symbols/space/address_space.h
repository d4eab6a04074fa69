/* What is mapped where in one process. It is fed from /proc (live_space.h), from perf's records
 * (mmap_records.h), or region by region, as for a core or a gdbserver. Loads no debug info. */
#ifndef WALLPROF_SYMBOLS_SPACE_ADDRESS_SPACE_H
#define WALLPROF_SYMBOLS_SPACE_ADDRESS_SPACE_H

#include "symbols/space/image.h"

/* One mapping. */
struct region {
    uint64_t start, end;
    uint64_t offset;  /* in the image, if it has one; else in the file */
    const char *path; /* of what is mapped, which need not be the image's; NULL unless live */
    bool executable;
    /* It has no image, because the mapping changed during the refresh or that was interrupted. */
    bool replaced;
    /* For the code of ELF files, even once moved to other memory, and for the vDSO; NULL for data
     * and JIT code. */
    const struct image *image;
    uint64_t bias; /* an address in the process, less this, is the address in `image` */
};

/* Only what feeds it may write to it. */
struct address_space {
    struct image_cache *images;
    struct region *regions; /* in order of address, without overlaps */
    size_t region_count, region_capacity;
    uint64_t generation;
    struct live_space *live; /* NULL unless it is fed from /proc */
    void (*free_live)(struct live_space *live);
};

/* An empty one. */
struct address_space *address_space_new(struct image_cache *images);
/* Accepts NULL. The images stay in their cache. */
void address_space_close(struct address_space *space);

/* Copies the region, whose image must be from the space's cache. Where it overlaps an earlier one,
 * that wins. This and the next end the life of every `struct region` pointer. */
void address_space_add(struct address_space *space, const struct region *region);
/* Removes all regions, and starts a new generation. */
void address_space_clear(struct address_space *space);

/* The region that holds the address, or NULL. */
const struct region *address_space_find(const struct address_space *space, uint64_t address);

/* All of them, in order of address. */
static inline const struct region *address_space_regions(const struct address_space *space,
                                                         size_t *count)
{
    *count = space->region_count;
    return space->regions;
}

/* For a live one. A 64-bit program has its stack above 4 GiB. */
static inline bool address_space_is_32_bit(const struct address_space *space)
{
    return space->region_count && space->regions[space->region_count - 1].end <= UINT32_MAX;
}

/* Counts the changes to the executable mappings, so that a cache can tell that it is stale. */
static inline uint64_t address_space_generation(const struct address_space *space)
{
    return space->generation;
}

#endif
