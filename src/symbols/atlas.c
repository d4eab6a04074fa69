#include "symbols/atlas.h"

#include <stdlib.h>

struct image *atlas_add_image(struct atlas *atlas, const char *path, const char *build_id, Elf *elf)
{
    struct image *image = image_new(path, build_id, elf);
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

static unsigned facts_at(struct atlas *atlas, uint64_t address)
{
    return frame_facts_at(&atlas->facts, atlas_find(atlas, address), address);
}

/* Neither gdb nor libdw knows where a fiber's stack ends. */
static size_t frames_within_fiber(struct atlas *atlas, const uint64_t *addresses, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (facts_at(atlas, addresses[i]) & FRAME_FIBER_START)
            return i + 1;
    return count;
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
    count = frames_within_fiber(atlas, addresses, count);
    unsigned last = count && count <= max_depth ? facts_at(atlas, addresses[count - 1]) : 0;
    bool whole = (last & FRAME_OUTERMOST) && !(facts_at(atlas, addresses[0]) & FRAME_HIDES_CALLER);
    stack_id stack =
        whole ? 0 : profile_stack(profile, 0, profile_named_frame(profile, FRAME_NAME_CUT));
    for (size_t i = count < max_depth ? count : max_depth; i-- > 0;) {
        bool uncalled = i == count - 1 && (last & FRAME_FIBER_START);
        stack = profile_stack(profile, stack, frame_at(atlas, profile, addresses[i] + uncalled));
    }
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
    frame_facts_free(&atlas->facts);
    for (size_t i = 0; i < atlas->image_count; i++)
        image_free(atlas->images[i]);
    free(atlas->images);
    free(atlas->regions);
    free(atlas->usable);
}
