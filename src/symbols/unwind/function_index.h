/* An image's functions: where they lie, and by what means they can be called. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FUNCTION_INDEX_H
#define WALLPROF_SYMBOLS_UNWIND_FUNCTION_INDEX_H

#include "base/hash.h"
#include "symbols/elf/function_ranges.h"
#include "symbols/elf/symtab.h"
#include "symbols/unwind/cfi.h"

/* A function, or a part that the compiler has split off. Empty if it is not known. */
struct function {
    uint64_t start, end;
};

/* Starts as {cfi}, and reads each part on first use. Every address is the image's own. */
struct function_index {
    struct cfi *cfi;
    bool has_symbols, has_exports;
    struct function_ranges ranges;
    struct symtab symbols;
    Elf_Data *dynamic_symbols;
    size_t dynamic_names;
    struct id_index exports;      /* from a name to its index in `dynamic_symbols` */
    struct int_map address_taken; /* from a start to 1 plus function_index_is_address_taken() */
};

void function_index_free(struct function_index *index);

/* The function that holds the address. */
struct function function_index_find(struct function_index *index, uint64_t address);

/* Whether nothing is on the stack at this address but what the call put there, as at a function's
 * start or at a tail call. True also if no table says. */
bool function_index_lacks_frame(struct function_index *index, uint64_t address);

/* Whether the image may reach the function other than by a call that names it: through a pointer,
 * or by a jump. The first answer for each function takes a pass over the image. */
bool function_index_is_address_taken(struct function_index *index, struct function function);

/* Stores up to `room` definitions that the image exports under the name, one for each version, and
 * returns their number. An IFUNC has the address 0. */
size_t function_index_exported(struct function_index *index, const char *name, uint64_t *addresses,
                               size_t room);

#endif
