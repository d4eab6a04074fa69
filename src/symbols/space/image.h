/* An executable or library, as a process really has it mapped. */
#ifndef WALLPROF_SYMBOLS_SPACE_IMAGE_H
#define WALLPROF_SYMBOLS_SPACE_IMAGE_H

#include <libelf.h>

#include "symbols/elf/elf_file.h"
#include "symbols/space/maps.h"

/* Belongs to its address space, and lasts as long as that does, even once it is unmapped. */
struct image {
    /* As the process sees it, without " (deleted)"; or "[vdso]". "@0x1000" follows for one that
     * begins there within the file, and " (2)" and so on if only that tells it from an earlier
     * image. */
    char *path;
    char *build_id; /* lower-case hex; "" if it has none */
    /* The file itself or, where that is out of reach, a likeness made from the process's memory.
     * Either has its program headers, and section headers for the .eh_frame, .eh_frame_hdr and
     * .dynsym that it has. No descriptor stays open for it. */
    Elf *elf;
    bool from_memory; /* it is a likeness */

    uint64_t device, inode; /* as the process's mappings give them */
    uint64_t offset;        /* where it begins in that file, which may be an archive */
    struct elf_mark mark;
    unsigned char *mark_bytes;
};

/* Where an image lies in a process. */
struct placement {
    uint64_t bias;
    uint64_t offset; /* of the mapping's start, in the image */
    uint64_t mark;   /* the address of its mark; 0 if that is not mapped, or cannot be read */
    bool replaced;   /* set if there is no image because another file has taken the place */
};

/* Opens what `code`, an executable one of `maps`, has mapped. NULL if that is no ELF file. */
struct image *image_open(pid_t tid, const struct maps *maps, const struct mapping *code,
                         struct placement *placement);
/* Opens the file that any one of `maps` has mapped, and makes no likeness. Else NULL. */
struct image *image_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping);
/* Accepts NULL. */
void image_close(struct image *image);

/* Tells whether `code` maps this image, and if so where. */
bool image_place(const struct image *image, pid_t tid, const struct maps *maps,
                 const struct mapping *code, struct placement *placement);

/* Whether the process has the image's mark at this address now. One system call. */
bool image_is_at(const struct image *image, pid_t tid, uint64_t mark_address);

/* False once the file has been overwritten in place: `elf` then shows another file's bytes. */
bool image_is_intact(const struct image *image);

#endif
