/* Names one module's addresses from DWARF, symbol tables, PLT stubs and unwind tables. */
#ifndef WALLPROF_SYMBOLS_RESOLVER_H
#define WALLPROF_SYMBOLS_RESOLVER_H

#include "symbols/debug/debug_finder.h"
#include "symbols/dwarf/location.h"
#include "symbols/elf/function_ranges.h"
#include "symbols/elf/symtab.h"
#include "symbols/space/image.h"

/* As gdb shows it. */
#define SIGNAL_FRAME_NAME "<signal handler called>"

/* Starts as {0} but for the first group, and loads its files on first use. */
struct resolver {
    char *path, *build_id;     /* it frees these */
    const struct image *image; /* NULL if the module is known by those two alone */
    int root;                  /* as for debug_finder_find(); it may change between calls */
    struct debug_finder *finder;
    bool symbols_only;
    /* It serves an endless recording. With `symbols_only` it passes over a debug file's symbols if
     * they would take long. Without, it keeps compressed DWARF in a temporary file, reads at low
     * priority, and does not try again after a crash. */
    bool is_long_lived;

    /* Why names are missing that the module's files should have given; or NULL. It reads as the
     * rest of a sentence that begins with the module's path. */
    const char *warning;
    /* Reading its DWARF crashed or ran out of memory, which a message has told. Its symbols have
     * given the names, and another try may give more. */
    bool unfinished;

    bool loaded, announced;
    Elf *own;    /* our handle on the image, which the sampling thread may be using; or NULL */
    Elf *binary; /* that, or else the debug file */
    struct debug_file debug;
    Elf *minidebug;
    struct symtab symbols;
    bool has_all_symbols; /* the local ones too */
    struct function_ranges ranges;

    /* Only if it is long-lived. */
    bool has_prepared, has_crashed;
    struct debug_file shared;
    Elf *plain, *plain_shared;
};

void resolver_free(struct resolver *resolver);

/* Gives each of the sorted, empty locations at least one named call. Each use reads the DWARF anew,
 * so pass all the addresses at once. */
void resolver_describe(struct resolver *resolver, struct location *locations, size_t count);

/* "name" or "name+0x28" for the variable that holds an address, or NULL. The caller frees it. */
char *resolver_name_variable(struct resolver *resolver, uint64_t address);

#endif
