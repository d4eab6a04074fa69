/* Why a file's DWARF was not read, or not all of it. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_STATUS_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_STATUS_H

#include <stdbool.h>
#include <stdint.h>

enum dwarf_status {
    DWARF_OK,
    DWARF_DAMAGED,
    DWARF_UNKNOWN_COMPRESSION,
    DWARF_NO_MEMORY,
    DWARF_NO_SHARED_FILE,
    DWARF_NO_SPLIT_FILE,
    DWARF_UNUSABLE_PACKAGE,
};

/* The rest of a sentence that begins with the module's path; NULL for DWARF_OK. */
const char *dwarf_status_text(enum dwarf_status status);

/* Whether `size` more bytes can be taken, with enough left to finish the profile. A failed
 * allocation would end the program, and the kernel's answer to a shortage may hit the target. */
bool dwarf_memory_allows(uint64_t size);

#endif
