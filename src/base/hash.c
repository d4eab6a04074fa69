#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *at = bytes;
    uint64_t hash = length;
    uint64_t word = 0;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    word = 0;
    if (length)
        memcpy(&word, at, length);
    return hash_mix(hash, word);
}

static void insert(struct id_slot *slots, size_t mask, struct id_slot slot)
{
    size_t at = slot.hash & mask;
    while (slots[at].id)
        at = (at + 1) & mask;
    slots[at] = slot;
}

static void grow(struct id_index *index)
{
    size_t old_size = index->slots ? index->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : 16;
    struct id_slot *slots = must_calloc(size, sizeof *slots);
    for (size_t i = 0; i < old_size; i++)
        if (index->slots[i].id)
            insert(slots, size - 1, index->slots[i]);
    free(index->slots);
    index->slots = slots;
    index->mask = size - 1;
}

void id_index_add(struct id_index *index, uint64_t hash, uint32_t id)
{
    if (!index->slots || index->count * 4 >= index->mask * 3)
        grow(index);
    insert(index->slots, index->mask, (struct id_slot){.hash = (uint32_t)hash, .id = id});
    index->count++;
}

void id_index_free(struct id_index *index)
{
    free(index->slots);
    *index = (struct id_index){0};
}

uint64_t *int_map_find(const struct int_map *map, uint64_t key)
{
    struct id_search search = id_index_search(&map->index, hash_mix(0, key));
    for (uint32_t id; (id = id_index_next(&map->index, &search));)
        if (map->entries[id - 1].key == key)
            return &map->entries[id - 1].value;
    return NULL;
}

uint64_t *int_map_slot(struct int_map *map, uint64_t key)
{
    uint64_t *known = int_map_find(map, key);
    if (known)
        return known;
    ARRAY_PUSH(map->entries, map->count, map->capacity, (struct int_entry){.key = key});
    id_index_add(&map->index, hash_mix(0, key), (uint32_t)map->count);
    return &map->entries[map->count - 1].value;
}

void int_map_free(struct int_map *map)
{
    free(map->entries);
    id_index_free(&map->index);
    *map = (struct int_map){0};
}
