/* Describes locations in a child process. Debug info can be huge or damaged, and a crash or a lack
 * of memory in there must not cost the profile. */
#ifndef WALLPROF_SYMBOLS_LOCATION_READER_H
#define WALLPROF_SYMBOLS_LOCATION_READER_H

#include "base/error.h"
#include "symbols/dwarf/location.h"

/* Gives calls to empty locations. Returns a status for its caller. */
typedef int location_reader(void *context, struct location *locations, size_t count);

/* Of all that `reader` does, only the locations and the status come back. If the child fails the
 * locations stay empty, and the error says how it ended. The caller must have no other thread. */
bool location_reader_run(location_reader *reader, void *context, struct location *locations,
                         size_t count, int *status, struct error *error);

#endif
