#include "mi/private/ledger.h"

#include <stdlib.h>
#include <string.h>

/* Forgets the closed entries at the front. */
static void retire_closed(struct mi_ledger *ledger)
{
    size_t closed = 0;
    while (closed < ledger->count && !ledger->entries[closed].open)
        closed++;
    if (closed == 0)
        return;
    ledger->retired += closed;
    ledger->count -= closed;
    memmove(ledger->entries, ledger->entries + closed, ledger->count * sizeof *ledger->entries);
}

/* Leaves the array at most half full, so that each entry is moved a constant number of times. */
static bool make_room(struct mi_ledger *ledger)
{
    retire_closed(ledger);
    if (ledger->count < ledger->capacity / 2)
        return true;
    size_t capacity = ledger->capacity * 2 + 64;
    struct mi_entry *entries = reallocarray(ledger->entries, capacity, sizeof *entries);
    if (!entries)
        return false;
    ledger->entries = entries;
    ledger->capacity = capacity;
    return true;
}

mi_token mi_ledger_open(struct mi_ledger *ledger)
{
    if (ledger->count == ledger->capacity && !make_room(ledger))
        return 0;
    ledger->entries[ledger->count++] = (struct mi_entry){.open = true};
    return ledger->retired + ledger->count;
}

struct mi_entry *mi_ledger_find(const struct mi_ledger *ledger, mi_token token)
{
    if (token <= ledger->retired || token - ledger->retired > ledger->count)
        return NULL;
    struct mi_entry *entry = &ledger->entries[token - ledger->retired - 1];
    return entry->open ? entry : NULL;
}

struct mi_record *mi_ledger_close(struct mi_ledger *ledger, mi_token token)
{
    struct mi_entry *entry = mi_ledger_find(ledger, token);
    if (!entry)
        return NULL;
    struct mi_record *result = entry->result;
    *entry = (struct mi_entry){.open = false};
    return result;
}

void mi_ledger_free(struct mi_ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        mi_record_free(ledger->entries[i].result);
    free(ledger->entries);
}
