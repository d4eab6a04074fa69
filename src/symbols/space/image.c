#include "symbols/space/image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

struct image *image_new(const char *path, const char *build_id, Elf *elf)
{
    struct image *image = must_calloc(1, sizeof *image);
    image->path = must_strdup(path);
    image->build_id = build_id ? must_strdup(build_id) : elf_file_build_id(elf);
    image->elf = elf;
    image->fd = -1;
    image->bytes = elf ? elf_rawfile(elf, &image->size) : NULL;
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    for (size_t i = DERIVED_KINDS; i-- > 0;)
        if (image->derived[i].data)
            image->derived[i].free(image->derived[i].data);
    elf_file_close(image->elf);
    if (image->fd >= 0)
        close(image->fd);
    free(image->path);
    free(image->build_id);
    free(image->signature_bytes);
    free(image);
}

bool image_is_intact(const struct image *image)
{
    return !image->signature_bytes ||
           (image->bytes && memcmp(image->bytes + image->signature.offset, image->signature_bytes,
                                   image->signature.size) == 0);
}

Elf *image_new_handle(const struct image *image)
{
    return elf_memory(image->bytes, image->size);
}

static uint64_t name_key(const char *path, const char *build_id)
{
    return hash_mix(hash_bytes(path, strlen(path)), hash_bytes(build_id, strlen(build_id)));
}

const struct image *image_cache_find(const struct image_cache *cache, const char *path,
                                     const char *build_id)
{
    uint32_t newest = 0;
    struct id_search search = id_index_search(&cache->by_name, name_key(path, build_id));
    for (uint32_t id; (id = id_index_next(&cache->by_name, &search));) {
        const struct image *image = cache->images[id - 1];
        if (id > newest && strcmp(image->path, path) == 0 && strcmp(image->build_id, build_id) == 0)
            newest = id;
    }
    return newest ? cache->images[newest - 1] : NULL;
}

const struct image *image_cache_find_file(const struct image_cache *cache, uint64_t file_key)
{
    const uint64_t *newest = int_map_find(&cache->by_file, file_key);
    return newest ? (const struct image *)(uintptr_t)*newest : NULL;
}

static bool is_same_version(const struct image *old, const struct image *image)
{
    return old->offset == image->offset && old->modified == image->modified &&
           old->size == image->size && old->signature.size == image->signature.size &&
           memcmp(old->signature_bytes, image->signature_bytes, old->signature.size) == 0 &&
           image_is_intact(old);
}

static const struct image *find_equal(const struct image_cache *cache, const struct image *image)
{
    if (image->signature_bytes) {
        const struct image *old = image_cache_find_file(cache, image->file_key);
        while (old && !is_same_version(old, image))
            old = old->older;
        return old;
    }
    const struct image *old =
        image->elf ? image_cache_find(cache, image->path, image->build_id) : NULL;
    bool same = old && (*old->build_id || (old->size == image->size &&
                                           memcmp(old->bytes, image->bytes, old->size) == 0));
    return same ? old : NULL;
}

/* A profile knows a module by its path and build id. Different files at one path that have no build
 * id must not share their names, so each later one gets a number. */
static void make_path_unique(struct image_cache *cache, struct image *image)
{
    if (*image->build_id || !image_cache_find(cache, image->path, ""))
        return;
    uint64_t *repeats = int_map_slot(&cache->repeats, name_key(image->path, ""));
    char *path = NULL;
    do {
        free(path);
        path = must_format("%s (%" PRIu64 ")", image->path, ++*repeats + 1);
    } while (image_cache_find(cache, path, ""));
    free(image->path);
    image->path = path;
}

static void insert(struct image_cache *cache, struct image *image)
{
    ARRAY_PUSH(cache->images, cache->count, cache->capacity, image);
    if (image->elf)
        id_index_add(&cache->by_name, name_key(image->path, image->build_id),
                     (uint32_t)cache->count);
    if (image->signature_bytes) {
        image->older = image_cache_find_file(cache, image->file_key);
        *int_map_slot(&cache->by_file, image->file_key) = (uintptr_t)image;
    }
}

const struct image *image_cache_add(struct image_cache *cache, struct image *image)
{
    const struct image *equal = find_equal(cache, image);
    if (equal) {
        image_free(image);
        return equal;
    }
    make_path_unique(cache, image);
    insert(cache, image);
    return image;
}

void image_cache_keep(struct image_cache *cache, const struct int_map *used)
{
    size_t count = cache->count;
    cache->count = 0;
    int_map_free(&cache->by_file);
    id_index_free(&cache->by_name);
    int_map_free(&cache->repeats);
    for (size_t i = 0; i < count; i++) {
        if (int_map_find(used, (uintptr_t)cache->images[i]))
            insert(cache, cache->images[i]);
        else
            image_free(cache->images[i]);
    }
}

void image_cache_free(struct image_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++)
        image_free(cache->images[i]);
    free(cache->images);
    int_map_free(&cache->by_file);
    id_index_free(&cache->by_name);
    int_map_free(&cache->repeats);
}
