/* Hash tables for interning. They hold integer ids only, so that the items can stay in flat
 * arrays: profiles have millions of them, too many for a pointer-linked table. */
#ifndef WALLPROF_BASE_HASH_H
#define WALLPROF_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Folds one more word into a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t length);

struct id_slot {
    uint32_t hash;
    uint32_t id; /* 0 in a free slot */
};

/* Finds the ids that were added under a hash; the caller compares the items. Starts as {0}.
 *
 *     struct id_search search = id_index_search(&index, hash);
 *     for (uint32_t id; (id = id_index_next(&index, &search));)
 *         if (same(items[id], wanted))
 *             return id;
 */
struct id_index {
    struct id_slot *slots;
    size_t mask;
    size_t count;
};

struct id_search {
    size_t slot;
    uint32_t hash;
};

static inline struct id_search id_index_search(const struct id_index *index, uint64_t hash)
{
    return (struct id_search){.slot = (uint32_t)hash & index->mask, .hash = (uint32_t)hash};
}

/* The next candidate, or 0 when there is no more. */
static inline uint32_t id_index_next(const struct id_index *index, struct id_search *search)
{
    while (index->slots && index->slots[search->slot].id) {
        struct id_slot slot = index->slots[search->slot];
        search->slot = (search->slot + 1) & index->mask;
        if (slot.hash == search->hash)
            return slot.id;
    }
    return 0;
}

/* `id` must not be 0. Ends every search that is under way. */
void id_index_add(struct id_index *index, uint64_t hash, uint32_t id);
void id_index_free(struct id_index *index);

struct int_entry {
    uint64_t key;
    uint64_t value;
};

/* A map between integers. Starts as {0}; `entries` are in the order of first insertion. */
struct int_map {
    struct int_entry *entries;
    size_t count;
    size_t capacity;
    struct id_index index;
};

/* The key's value, or NULL. Like the next one's result, it is valid until a key is added. */
uint64_t *int_map_find(const struct int_map *map, uint64_t key);
/* The key's value, added as 0 if the key is new. */
uint64_t *int_map_slot(struct int_map *map, uint64_t key);
/* Leaves the map empty and usable. */
void int_map_free(struct int_map *map);

#endif
