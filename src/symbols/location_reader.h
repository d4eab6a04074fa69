/* Describes places in a child process. Debug info can be huge or damaged, and a crash or a lack of
 * memory in there must not cost the profile. */
#ifndef WALLPROF_SYMBOLS_LOCATION_READER_H
#define WALLPROF_SYMBOLS_LOCATION_READER_H

#include "base/error.h"
#include "symbols/dwarf/location.h"

/* Gives calls to empty places. Returns a status for its caller. */
typedef int place_reader(void *context, struct place *places, size_t count);

/* Of all that `reader` does, only the places and the status come back. If the child fails the
 * places stay empty, and the error says how it ended. The caller must have no other thread. */
bool place_reader_run(place_reader *reader, void *context, struct place *places, size_t count,
                      int *status, struct error *error);

#endif
