/* Where functions begin and end, from .eh_frame, which even a stripped file has. */
#ifndef WALLPROF_SYMBOLS_ELF_FUNCTION_RANGES_H
#define WALLPROF_SYMBOLS_ELF_FUNCTION_RANGES_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct function_range {
    uint64_t start;
    uint32_t size;
    bool signal_frame; /* a signal handler returns to it */
};

/* Starts as {0}. The caller frees `items`. */
struct function_ranges {
    struct function_range *items; /* in order of address */
    size_t count, capacity;
    bool loaded;
};

/* The last one that starts at or before the address, which may lie beyond its end; or NULL. The
 * first call reads them from `elf`, which may be NULL. */
const struct function_range *function_ranges_before(struct function_ranges *ranges, Elf *elf,
                                                    uint64_t address);

#endif
