#include "symbols/dwarf/location.h"

#include <stdlib.h>

#include "base/alloc.h"

struct call *place_function(struct place *place)
{
    if (!place->call_count)
        ARRAY_PUSH(place->calls, place->call_count, place->call_capacity, (struct call){0});
    return &place->calls[0];
}

void place_set_name(struct place *place, char *name)
{
    struct call *function = place_function(place);
    free(function->name);
    function->name = name;
}

void place_free(struct place *place)
{
    for (size_t i = 0; i < place->call_count; i++) {
        free(place->calls[i].name);
        free(place->calls[i].file);
    }
    free(place->calls);
    *place = (struct place){.address = place->address};
}

static int by_address(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void places_sort(struct place *places, size_t count)
{
    if (count)
        qsort(places, count, sizeof *places, by_address);
}

size_t places_from(const struct place *places, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (places[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
