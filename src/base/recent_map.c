#include "base/recent_map.h"

#include <stdlib.h>

struct slot {
    bool used;
    uint64_t item[];
};

static struct slot *slot_of(uint64_t value)
{
    return (struct slot *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr): it was a pointer
}

static void *use(struct slot *slot)
{
    slot->used = true;
    return slot->item;
}

void *recent_map_find(struct recent_map *map, uint64_t key)
{
    const uint64_t *value = int_map_find(&map->items, key);
    return value ? use(slot_of(*value)) : NULL;
}

void *recent_map_get(struct recent_map *map, uint64_t key)
{
    uint64_t *value = int_map_slot(&map->items, key);
    if (!*value)
        *value = (uintptr_t)must_calloc(1, sizeof(struct slot) + map->item_size);
    return use(slot_of(*value));
}

void *recent_map_at(const struct recent_map *map, size_t index)
{
    return slot_of(map->items.entries[index].value)->item;
}

static void drop(struct recent_map *map, bool keep_used)
{
    struct int_map kept = {0};
    for (size_t i = 0; i < map->items.count; i++) {
        struct int_entry entry = map->items.entries[i];
        struct slot *slot = slot_of(entry.value);
        if (keep_used && slot->used) {
            slot->used = false;
            *int_map_slot(&kept, entry.key) = entry.value;
            continue;
        }
        if (map->release)
            map->release(slot->item);
        free(slot);
    }
    int_map_free(&map->items);
    map->items = kept;
}

void recent_map_expire(struct recent_map *map, int64_t now)
{
    if (now - map->expired_at < map->lifetime)
        return;
    map->expired_at = now;
    drop(map, true);
}

void recent_map_free(struct recent_map *map)
{
    drop(map, false);
}
