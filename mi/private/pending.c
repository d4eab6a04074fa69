#include "mi/private/pending.h"

#include <stdlib.h>
#include <string.h>

/* Forgets the closed entries at the front, and leaves the array at most half full, so that each
 * entry is moved a constant number of times. */
static bool make_room(struct mi_pending *pending)
{
    size_t closed = 0;
    while (closed < pending->count && !pending->entries[closed].open)
        closed++;
    pending->retired += closed;
    pending->count -= closed;
    if (closed > 0)
        memmove(pending->entries, pending->entries + closed,
                pending->count * sizeof *pending->entries);
    if (pending->count < pending->capacity / 2)
        return true;
    size_t capacity = pending->capacity * 2 + 64;
    struct mi_entry *entries = reallocarray(pending->entries, capacity, sizeof *entries);
    if (!entries)
        return false;
    pending->entries = entries;
    pending->capacity = capacity;
    return true;
}

mi_token mi_pending_open(struct mi_pending *pending)
{
    if (pending->count == pending->capacity && !make_room(pending))
        return 0;
    pending->entries[pending->count++] = (struct mi_entry){.open = true};
    return pending->retired + pending->count;
}

struct mi_entry *mi_pending_find(const struct mi_pending *pending, mi_token token)
{
    if (token <= pending->retired || token - pending->retired > pending->count)
        return NULL;
    struct mi_entry *entry = &pending->entries[token - pending->retired - 1];
    return entry->open ? entry : NULL;
}

struct mi_record *mi_pending_close(struct mi_pending *pending, mi_token token)
{
    struct mi_entry *entry = mi_pending_find(pending, token);
    if (!entry)
        return NULL;
    struct mi_record *result = entry->result;
    *entry = (struct mi_entry){.open = false};
    return result;
}

void mi_pending_free(struct mi_pending *pending)
{
    for (size_t i = 0; i < pending->count; i++)
        mi_record_free(pending->entries[i].result);
    free(pending->entries);
}
