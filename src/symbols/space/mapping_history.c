#include "symbols/space/mapping_history.h"

#include <stdlib.h>

#include "base/clock.h"

/* One swap is a reload or an exec. Two within this span make a third likely. */
#define CONTEST_SPAN SECOND

size_t tenancies_note(struct tenancies *tenancies, uint64_t start, const struct image *image,
                      uint64_t generation, int64_t now)
{
    uint64_t *number = int_map_slot(&tenancies->by_start, start);
    if (!*number) {
        struct tenancy first = {.image = image, .since = generation};
        ARRAY_PUSH(tenancies->items, tenancies->count, tenancies->capacity, first);
        *number = tenancies->count;
    }
    struct tenancy *tenancy = &tenancies->items[*number - 1];
    if (tenancy->image != image) {
        if (tenancy->swapped_at && now - tenancy->swapped_at < CONTEST_SPAN)
            tenancies->contested_until = tenancy->contested_until = now + CONTEST_SPAN;
        tenancy->image = image;
        tenancy->since = generation;
        tenancy->swapped_at = now;
    }
    return *number - 1;
}

void tenancies_free(struct tenancies *tenancies)
{
    free(tenancies->items);
    int_map_free(&tenancies->by_start);
    *tenancies = (struct tenancies){0};
}
