/* A cache from integers to items of one type, which drops those that have not been used lately. */
#ifndef WALLPROF_BASE_RECENT_MAP_H
#define WALLPROF_BASE_RECENT_MAP_H

#include "base/alloc.h"
#include "base/hash.h"

/* Starts with the first three members set. */
struct recent_map {
    size_t item_size;
    int64_t lifetime;            /* an unused item stays this long at least, and twice at most */
    void (*release)(void *item); /* frees what an item holds; may be NULL */
    struct int_map items;
    int64_t expired_at;
};

/* The key's item, or NULL. Like the next one's result, it is valid until recent_map_expire(). */
void *recent_map_find(struct recent_map *map, uint64_t key);
/* The key's item, all zeros if the key is new. */
NEVER_NULL void *recent_map_get(struct recent_map *map, uint64_t key);
/* One of the `items.count` items. This does not count as a use. */
NEVER_NULL void *recent_map_at(const struct recent_map *map, size_t index);

/* Cheap to call often. */
void recent_map_expire(struct recent_map *map, int64_t now);
void recent_map_free(struct recent_map *map);

#endif
