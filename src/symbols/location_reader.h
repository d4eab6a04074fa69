/* Describes locations in a child process. Debug info can be huge or damaged, and a crash or a lack
 * of memory in there must not cost the profile. */
#ifndef WALLPROF_SYMBOLS_LOCATION_READER_H
#define WALLPROF_SYMBOLS_LOCATION_READER_H

#include "base/error.h"
#include "symbols/dwarf/dwarf_lookup.h"

/* As dwarf_lookup(), whose result is `*status`. If the child fails the
 * locations stay empty, and the error says how it ended. The caller must have no other thread. */
bool location_reader_run(const struct dwarf_sources *sources, const struct symtab *symbols,
                         struct location *locations, size_t count, bool is_background,
                         enum dwarf_status *status, struct error *error);

#endif
