/* The images of all targets. Processes that map the same file share one. */
#ifndef WALLPROF_SYMBOLS_SPACE_IMAGE_CACHE_H
#define WALLPROF_SYMBOLS_SPACE_IMAGE_CACHE_H

#include "base/hash.h"
#include "symbols/space/image.h"

/* Starts as {0}. It must outlive the address spaces, unwinders and symbolizers that use it. */
struct image_cache {
    struct image **images;
    size_t count, capacity;
    struct int_map by_file;      /* from a `file_key` to the newest image */
    struct id_index by_name;     /* by path and build id: indexes plus 1, of those with a file */
    struct int_map last_numbers; /* by a hash of the path: the last " (N)" that was added to it */
};

/* Takes over `image`. If the cache has the same already, it frees `image` and returns that. */
const struct image *image_cache_add(struct image_cache *cache, struct image *image);

/* The newest image that has a file, and this path and build id; or NULL. */
const struct image *image_cache_find(const struct image_cache *cache, const char *path,
                                     const char *build_id);

/* The newest image that a live process had mapped from this file, or NULL. See `older`. */
const struct image *image_cache_find_file(const struct image_cache *cache, uint64_t file_key);

void image_cache_free(struct image_cache *cache);

#endif
