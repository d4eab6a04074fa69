#include "symbols/space/mapping_history.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

/* One swap is a reload or an exec. Two within this span make a third likely. */
#define UNSTABLE_SPAN SECOND

size_t mapping_history_note(struct mapping_history *history, uint64_t start,
                            const struct image *image, uint64_t generation, int64_t now)
{
    uint64_t *number = int_map_slot(&history->by_start, start);
    if (!*number) {
        struct history_entry first = {.image = image, .since = generation};
        ARRAY_PUSH(history->entries, history->count, history->capacity, first);
        *number = history->count;
    }
    struct history_entry *entry = &history->entries[*number - 1];
    if (entry->image != image) {
        if (entry->swapped_at && now - entry->swapped_at < UNSTABLE_SPAN)
            history->unstable_until = entry->unstable_until = now + UNSTABLE_SPAN;
        entry->image = image;
        entry->since = generation;
        entry->swapped_at = now;
    }
    return *number - 1;
}

void mapping_history_free(struct mapping_history *history)
{
    free(history->entries);
    int_map_free(&history->by_start);
    *history = (struct mapping_history){0};
}
