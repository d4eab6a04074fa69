/* From addresses to source lines and inlined calls. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_LOOKUP_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_LOOKUP_H

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/location.h"
#include "symbols/elf/symtab.h"

/* Gives calls to each of the sorted, empty locations that the DWARF covers, in one pass over it.
 * The locations that were described before a failure stay so. */
enum dwarf_status dwarf_lookup(const struct dwarf_sources *sources, const struct symtab *symbols,
                               struct location *locations, size_t count);

#endif
