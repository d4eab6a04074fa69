/* An image's call frame information (CFI) and machine code. */
#ifndef WALLPROF_SYMBOLS_UNWIND_CFI_H
#define WALLPROF_SYMBOLS_UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "base/hash.h"
#include "symbols/elf/go_table.h"
#include "symbols/space/image.h"

/* A stretch of an image's instructions. */
struct code {
    const uint8_t *bytes;
    uint64_t start, end;
};

/* Every address here is the image's own. */
struct cfi {
    Elf *elf;
    GElf_Ehdr header;
    bool is_go;
    struct go_table go;
    Dwarf_CFI *eh_frame;

    struct int_map facts; /* by address: the answers of frame_facts() */

    /* The functions in which threads begin, read on first use. */
    bool entries_read;
    struct symtab entries;

    /* .debug_frame is loaded when .eh_frame first fails, from a file that holds nothing else. */
    bool debug_tried;
    Elf *debug_elf;
    Dwarf *debug;
};

/* The image must have a file. The result belongs to the image. */
struct cfi *cfi_of(const struct image *image);

/* The row for an address, which the caller frees, or NULL. */
Dwarf_Frame *cfi_row(struct cfi *cfi, uint64_t address);

/* The executable segment that holds the address; empty if there is none. */
struct code cfi_code(const struct cfi *cfi, uint64_t address);

/* Whether these very bytes stand at the address. */
bool code_matches(const struct code *code, uint64_t address, const void *bytes, size_t length);

#endif
