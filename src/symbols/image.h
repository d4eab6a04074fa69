/* An executable or library, as a process really has it mapped. */
#ifndef WALLPROF_SYMBOLS_IMAGE_H
#define WALLPROF_SYMBOLS_IMAGE_H

#include <libelf.h>

/* Belongs to its address space, and lasts as long as that does, even once it is unmapped. */
struct image {
    char *path;     /* as the process sees it, without " (deleted)"; or "[vdso]" */
    char *build_id; /* lower-case hex; "" if it has none */
    /* The file itself or, where that is out of reach, a likeness made from the process's memory.
     * Either has its program headers, and section headers for the .eh_frame, .eh_frame_hdr and
     * .dynsym that it has. No descriptor stays open for it. */
    Elf *elf;
};

#endif
