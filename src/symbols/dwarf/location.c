#include "symbols/dwarf/location.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/sorted.h"

struct call *location_function(struct location *location)
{
    if (!location->call_count)
        ARRAY_PUSH(location->calls, location->call_count, location->call_capacity,
                   (struct call){0});
    return &location->calls[0];
}

void location_set_name(struct location *location, char *name)
{
    struct call *function = location_function(location);
    free(function->name);
    function->name = name;
}

void location_free(struct location *location)
{
    for (size_t i = 0; i < location->call_count; i++) {
        free(location->calls[i].name);
        free(location->calls[i].file);
    }
    free(location->calls);
    *location = (struct location){.address = location->address};
}

size_t locations_from(const struct location *locations, size_t count, uint64_t address)
{
    const struct location *before =
        address ? sorted_at_or_before(locations, count, sizeof *locations, address - 1) : NULL;
    return before ? (size_t)(before - locations) + 1 : 0;
}
