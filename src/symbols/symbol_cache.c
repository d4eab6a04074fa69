#include "symbols/symbol_cache.h"

#include <stdlib.h>

enum {
    /* With their locations and texts, so many take up to some 30 MB. */
    MOST_CALLS = 300000
};

static void forget_addresses(struct symbol_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++) {
        if (cache->resolver.is_long_lived)
            free(cache->locations[i].calls);
        else
            location_free(&cache->locations[i]);
    }
    free(cache->locations);
    int_map_free(&cache->indexes);
    strings_free(&cache->texts);
    int_map_free(&cache->variables);
    *cache = (struct symbol_cache){.resolver = cache->resolver};
}

void symbol_cache_free(struct symbol_cache *cache)
{
    forget_addresses(cache);
    resolver_free(&cache->resolver);
}

void symbol_cache_trim(struct symbol_cache *cache)
{
    if (cache->call_count + 2 * cache->count + cache->variables.count > MOST_CALLS)
        forget_addresses(cache);
}

void symbol_cache_add(struct symbol_cache *cache, uint64_t address)
{
    uint64_t *index = int_map_slot(&cache->indexes, address);
    if (*index)
        return;
    ARRAY_PUSH(cache->locations, cache->count, cache->capacity,
               (struct location){.address = address});
    *index = cache->count;
}

size_t symbol_cache_sort_new(struct symbol_cache *cache)
{
    size_t count = cache->count - cache->described;
    if (count)
        sort_by_address(cache->locations + cache->described, count, sizeof *cache->locations);
    for (; cache->described < cache->count; cache->described++)
        *int_map_slot(&cache->indexes, cache->locations[cache->described].address) =
            cache->described + 1;
    return count;
}

/* Frees `text`, which may be NULL. */
static string_id intern(struct symbol_cache *cache, char *text)
{
    if (!cache->texts.count)
        strings_init(&cache->texts);
    string_id id = strings_intern_text(&cache->texts, text);
    free(text);
    return id;
}

static char *shared_text(struct symbol_cache *cache, char *text)
{
    return (char *)strings_text(&cache->texts, intern(cache, text));
}

static void share_texts(struct symbol_cache *cache, struct location *location)
{
    location->call_capacity = location->call_count;
    location->calls = must_realloc(location->calls, location->call_count, sizeof *location->calls);
    for (size_t i = 0; i < location->call_count; i++) {
        location->calls[i].name = shared_text(cache, location->calls[i].name);
        location->calls[i].file = shared_text(cache, location->calls[i].file);
    }
    cache->call_count += location->call_count;
}

void symbol_cache_describe(struct symbol_cache *cache)
{
    size_t count = symbol_cache_sort_new(cache);
    if (!count)
        return;
    struct location *locations = cache->locations + cache->count - count;
    resolver_describe(&cache->resolver, locations, count);
    for (size_t i = 0; i < count && cache->resolver.is_long_lived; i++)
        share_texts(cache, &locations[i]);
}

const struct location *symbol_cache_find(const struct symbol_cache *cache, uint64_t address)
{
    return &cache->locations[*int_map_find(&cache->indexes, address) - 1];
}

char *symbol_cache_name_variable(struct symbol_cache *cache, uint64_t address)
{
    if (!cache->resolver.is_long_lived)
        return resolver_name_variable(&cache->resolver, address);
    uint64_t *known = int_map_slot(&cache->variables, address);
    if (!*known)
        *known = intern(cache, resolver_name_variable(&cache->resolver, address)) + 1;
    return *known > 1 ? must_strdup(strings_text(&cache->texts, (string_id)(*known - 1))) : NULL;
}
