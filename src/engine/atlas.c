#include "engine/atlas.h"

#include <stdlib.h>

#include "symbols/unwind/entry.h"

struct image *atlas_add_image(struct atlas *atlas, const char *path, const char *build_id, Elf *elf)
{
    struct image *image = must_calloc(1, sizeof *image);
    image->path = must_strdup(path);
    image->build_id = must_strdup(build_id);
    image->elf = elf;
    ARRAY_PUSH(atlas->images, atlas->image_count, atlas->image_capacity, image);
    return image;
}

void atlas_add_region(struct atlas *atlas, const struct region *region)
{
    ARRAY_PUSH(atlas->regions, atlas->region_count, atlas->region_capacity, *region);
}

const struct region *atlas_find(const struct atlas *atlas, uint64_t address)
{
    for (size_t i = 0; i < atlas->region_count; i++)
        if (address >= atlas->regions[i].start && address < atlas->regions[i].end)
            return &atlas->regions[i];
    return NULL;
}

/* Past a module whose tables are missing, any word may have been taken for a return address. */
static size_t trusted_frames(const struct atlas *atlas, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct region *region = atlas_find(atlas, addresses[i]);
        if (!region && i > 0)
            return i;
        if (region && region->image && !region->image->elf)
            return i + 1;
    }
    return count;
}

static bool is_entry_point(struct atlas *atlas, uint64_t address)
{
    const struct region *region = atlas_find(atlas, address);
    if (!region || !region->image || !region->image->elf)
        return false;
    address -= region->bias;
    uint64_t *known = int_map_slot(&atlas->entry_points,
                                   hash_mix(hash_mix(0, (uintptr_t)region->image), address));
    if (!*known)
        *known = 1 + (uint64_t)unwind_is_entry_point(region->image, address);
    return *known > 1;
}

static frame_id frame_at(const struct atlas *atlas, struct profile *profile, uint64_t address)
{
    const struct region *region = atlas_find(atlas, address);
    if (!region || !region->image)
        return profile_frame(profile, &(struct frame){.address = address});
    struct module module = {profile_intern(profile, region->image->path),
                            profile_intern(profile, region->image->build_id), region->start,
                            region->end, region->offset};
    return profile_frame(profile, &(struct frame){.module = profile_module(profile, &module),
                                                  .address = address - region->bias});
}

stack_id atlas_stack(struct atlas *atlas, struct profile *profile, const uint64_t *addresses,
                     size_t count, size_t max_depth)
{
    count = trusted_frames(atlas, addresses, count);
    bool whole = count && count <= max_depth && is_entry_point(atlas, addresses[count - 1]);
    stack_id stack =
        whole ? 0 : profile_stack(profile, 0, profile_named_frame(profile, FRAME_NAME_CUT));
    for (size_t i = count < max_depth ? count : max_depth; i-- > 0;)
        stack = profile_stack(profile, stack, frame_at(atlas, profile, addresses[i]));
    return stack;
}

const struct image *const *atlas_images(struct atlas *atlas, size_t *count)
{
    atlas->usable = must_realloc(atlas->usable, atlas->image_count + 1, sizeof(struct image *));
    *count = 0;
    for (size_t i = 0; i < atlas->image_count; i++)
        if (atlas->images[i]->elf)
            atlas->usable[(*count)++] = atlas->images[i];
    return atlas->usable;
}

void atlas_free(struct atlas *atlas)
{
    for (size_t i = 0; i < atlas->image_count; i++)
        image_close(atlas->images[i]);
    free(atlas->images);
    free(atlas->regions);
    free(atlas->usable);
    int_map_free(&atlas->entry_points);
}
