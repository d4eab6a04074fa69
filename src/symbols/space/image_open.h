/* Opens the file that a live process has mapped, and checks it against the process's memory. */
#ifndef WALLPROF_SYMBOLS_SPACE_IMAGE_OPEN_H
#define WALLPROF_SYMBOLS_SPACE_IMAGE_OPEN_H

#include "symbols/space/image.h"
#include "target/maps.h"

/* Where an image lies in a process. */
struct placement {
    uint64_t bias;
    uint64_t offset;    /* of the mapping's start, in the image */
    uint64_t signature; /* its address; 0 if that is not mapped, or cannot be read */
    bool replaced;      /* there is no image, because another file is mapped there by now */
};

/* From now on, an image that is too large to be copied keeps a descriptor of its bytes, by which it
 * can be sent to another process. */
void image_open_keep_descriptors(void);

/* Whether the file of its descriptor has been written to, and has no build id to say with what. Two
 * builds can have the same first page, which is all that image_is_intact() then compares. */
bool image_may_be_overwritten(const struct image *image);

/* Opens what `code`, an executable one of `maps`, has mapped. NULL if that is no ELF file. */
struct image *image_open(pid_t tid, const struct maps *maps, const struct mapping *code,
                         struct placement *placement);
/* Opens the file that any one of `maps` has mapped, and never rebuilds it from memory. Or NULL. */
struct image *image_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping);

/* Tells whether `code` maps this image, and if so where. */
bool image_place(const struct image *image, pid_t tid, const struct maps *maps,
                 const struct mapping *code, struct placement *placement);

/* Whether the process has the image's signature at this address now. One system call. */
bool image_is_at(const struct image *image, pid_t tid, uint64_t signature_address);

#endif
