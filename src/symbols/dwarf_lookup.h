/* From addresses to source lines and inlined calls. */
#ifndef WALLPROF_SYMBOLS_DWARF_LOOKUP_H
#define WALLPROF_SYMBOLS_DWARF_LOOKUP_H

#include <libelf.h>

#include "symbols/place.h"
#include "symbols/symtab.h"

/* Gives calls to each of the sorted, empty places that the DWARF covers, in one pass over it.
 * `shared` is as for dwarf_file_open(). Returns false if the DWARF cannot be read at all. */
bool dwarf_lookup(Elf *elf, Elf *shared, const struct symtab *symbols, struct place *places,
                  size_t count);

#endif
