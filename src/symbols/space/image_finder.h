/* Finds the image for a mapping of a live process: in the cache, or else by opening it. */
#ifndef WALLPROF_SYMBOLS_SPACE_IMAGE_FINDER_H
#define WALLPROF_SYMBOLS_SPACE_IMAGE_FINDER_H

#include "symbols/space/image_open.h"

/* One for each process. Starts as {cache}. */
struct image_finder {
    struct image_cache *cache;
    struct int_map opened;     /* the images that were opened through this process */
    struct int_map data_files; /* by file and address: neighbours of code that gave no image */

    /* Of the present refresh. */
    pid_t tid;
    const struct maps *maps;
    int64_t began;
    struct int_map failed_opens; /* a count for each file */
};

/* Starts a refresh, in which `maps` were read through the thread `tid`. */
void image_finder_begin(struct image_finder *finder, pid_t tid, const struct maps *maps);

/* `code` is an executable one of those mappings. NULL if it holds no ELF file's code. */
const struct image *image_finder_find(struct image_finder *finder, const struct mapping *code,
                                      struct placement *placement);

/* Forgets the images that are not among the keys of `used`. */
void image_finder_keep(struct image_finder *finder, const struct int_map *used);
void image_finder_free(struct image_finder *finder);

#endif
