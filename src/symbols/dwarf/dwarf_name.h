/* A function's name from its DWARF entry, spelt as its symbol would be once demangled. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_NAME_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_NAME_H

#include "symbols/dwarf/dwarf_scope.h"

/* `function` may be an inlined call, and lies in `unit`. NULL if it has no name. The caller frees
 * the result. */
char *dwarf_name_function(struct scopes *scopes, Dwarf_Die *unit, Dwarf_Die *function);

#endif
