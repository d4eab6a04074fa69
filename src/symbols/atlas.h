/* What is mapped where in a process that /proc cannot show: a core's, or one behind a gdbserver. */
#ifndef WALLPROF_SYMBOLS_ATLAS_H
#define WALLPROF_SYMBOLS_ATLAS_H

#include "profile/profile.h"
#include "symbols/unwind/frame_facts.h"

/* Starts as {0}. */
struct atlas {
    struct region *regions; /* of code; where two overlap, the earlier counts */
    size_t region_count, region_capacity;
    struct image **images;
    size_t image_count, image_capacity;
    const struct image **usable; /* for atlas_images() */
    struct frame_facts facts;
};

/* Takes over `elf`, which is NULL if the file is out of reach. The image lasts as long as the
 * atlas. */
struct image *atlas_add_image(struct atlas *atlas, const char *path, const char *build_id,
                              Elf *elf);
void atlas_add_region(struct atlas *atlas, const struct region *region);
const struct region *atlas_find(const struct atlas *atlas, uint64_t address);

/* As collector_stack(). It drops the frames that an unwinder can only have guessed, and marks a
 * stack as cut unless it ends where a thread or a fiber begins. */
stack_id atlas_stack(struct atlas *atlas, struct profile *profile, const uint64_t *addresses,
                     size_t count, size_t max_depth);

/* Those that have a file, for naming. Valid until the next call. */
const struct image *const *atlas_images(struct atlas *atlas, size_t *count);

void atlas_free(struct atlas *atlas);

#endif
