/* Names one module's addresses from DWARF, symbol tables, PLT stubs and unwind tables. */
#ifndef WALLPROF_SYMBOLS_RESOLVER_H
#define WALLPROF_SYMBOLS_RESOLVER_H

#include "symbols/debug/debug_finder.h"
#include "symbols/dwarf/location.h"
#include "symbols/space/image.h"

/* As gdb shows it. */
#define SIGNAL_FRAME_NAME "<signal handler called>"

struct resolver_setup {
    const char *path, *build_id;
    const struct image *image; /* NULL if the module is known by those two alone */
    int root;                  /* as for debug_finder_find(); it may change between calls */
    struct debug_finder *finder;
    bool symbols_only, quiet;
};

struct resolver;

/* Loads nothing yet. `setup` and what it points to must outlive the result. */
struct resolver *resolver_open(const struct resolver_setup *setup);
/* Accepts NULL. */
void resolver_close(struct resolver *resolver);

/* Gives each of the sorted, empty locations at least one named call. Each use reads the DWARF anew,
 * and keeps none of it, so pass all the addresses at once. */
void resolver_describe(struct resolver *resolver, struct location *locations, size_t count);

/* "name" or "name+0x28" for the variable that holds an address, or NULL. The caller frees it. */
char *resolver_name_variable(struct resolver *resolver, uint64_t address);

/* Why names are missing that the module's files should have given; or NULL. It reads as the rest
 * of a sentence that begins with the module's path. */
const char *resolver_warning(const struct resolver *resolver);

/* Whether the reading of its DWARF crashed or ran out of memory, which a message has told. Its
 * symbols have given the names, and another try may give more. */
bool resolver_is_unfinished(const struct resolver *resolver);

#endif
