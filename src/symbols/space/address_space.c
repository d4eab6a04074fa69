#include "symbols/space/address_space.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sorted.h"

struct address_space *address_space_new(struct image_cache *images)
{
    struct address_space *space = must_calloc(1, sizeof *space);
    space->images = images;
    return space;
}

void address_space_close(struct address_space *space)
{
    if (!space)
        return;
    if (space->live)
        space->free_live(space->live);
    free(space->regions);
    free(space);
}

void address_space_add(struct address_space *space, const struct region *region)
{
    struct region added = *region;
    size_t count = space->region_count, at = count;
    while (at > 0 && space->regions[at - 1].start > added.start)
        at--;
    if (at > 0 && added.start < space->regions[at - 1].end)
        added.start = space->regions[at - 1].end;
    if (at < count && added.end > space->regions[at].start)
        added.end = space->regions[at].start;
    if (added.start >= added.end)
        return;
    ARRAY_PUSH(space->regions, space->region_count, space->region_capacity, added);
    memmove(space->regions + at + 1, space->regions + at, (count - at) * sizeof added);
    space->regions[at] = added;
}

void address_space_clear(struct address_space *space)
{
    space->region_count = 0;
    space->generation++;
}

const struct region *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct region *region =
        sorted_at_or_before(space->regions, space->region_count, sizeof *region, address);
    return region && address < region->end ? region : NULL;
}
