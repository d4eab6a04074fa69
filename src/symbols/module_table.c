#include "symbols/module_table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/elf/files.h"

uint64_t module_key(const char *path, const char *build_id, const struct image *image)
{
    uint64_t key = hash_mix(hash_bytes(path, strlen(path)), hash_bytes(build_id, strlen(build_id)));
    if (image) {
        key = hash_mix(hash_mix(key, image->file_key), image->modified);
        key = hash_mix(hash_mix(key, image->size), image->from_memory);
        if (image->signature_bytes && !image->signature.is_build_id)
            key = hash_mix(key, hash_bytes(image->signature_bytes, image->signature.size));
    }
    return key | 1;
}

static void free_module(struct known_module *module)
{
    known_module_set_root(module, OUR_ROOT);
    symbol_cache_free(&module->cache);
    image_free(module->image);
    free(module);
}

void module_table_free(struct module_table *table)
{
    for (size_t i = 0; i < table->modules.count; i++)
        free_module(module_table_at(table, i));
    int_map_free(&table->modules);
    debug_finder_free(&table->finder);
}

struct known_module *module_table_find(const struct module_table *table, uint64_t key)
{
    const uint64_t *module = int_map_find(&table->modules, key);
    return module ? (struct known_module *)(uintptr_t)*module : NULL;
}

struct known_module *module_table_at(const struct module_table *table, size_t index)
{
    return (struct known_module *)(uintptr_t)table->modules.entries[index].value;
}

struct known_module *module_table_add(struct module_table *table, uint64_t key, const char *path,
                                      const char *build_id, struct image *image)
{
    struct known_module *module = must_calloc(1, sizeof *module);
    module->key = key;
    module->image = image;
    module->cache.resolver = (struct resolver){.path = must_strdup(path),
                                               .build_id = must_strdup(build_id),
                                               .image = image,
                                               .root = OUR_ROOT,
                                               .finder = &table->finder,
                                               .symbols_only = table->symbols_only,
                                               .is_long_lived = true};
    *int_map_slot(&table->modules, key) = (uintptr_t)module;
    return module;
}

void module_table_remove(struct module_table *table, uint64_t key)
{
    struct int_map kept = {0};
    for (size_t i = 0; i < table->modules.count; i++) {
        struct known_module *module = module_table_at(table, i);
        if (module->key == key)
            free_module(module);
        else
            *int_map_slot(&kept, module->key) = (uintptr_t)module;
    }
    int_map_free(&table->modules);
    table->modules = kept;
}

void known_module_set_root(struct known_module *module, int root)
{
    if (module->cache.resolver.root >= 0)
        close(module->cache.resolver.root);
    module->cache.resolver.root = root;
}

bool *modules_in_use(const struct profile *profile)
{
    bool *used = must_calloc(profile->module_count, sizeof *used);
    for (frame_id id = 1; id < profile->frame_count; id++)
        used[profile->frames[id].module] = true;
    used[0] = false;
    return used;
}
