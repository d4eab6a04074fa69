#include "collect/stacks.h"

#include <stdlib.h>

#include "symbols/elf/elf_file.h"

static module_id module_of(struct collector *collector, const struct region *region)
{
    uint64_t *known = int_map_slot(&collector->modules, (uintptr_t)region->image);
    if (!*known) {
        struct module module = {
            .path = profile_intern(collector->profile, region->image->path),
            .build_id = profile_intern(collector->profile, region->image->build_id),
            .start = region->start,
            .end = region->end,
            .offset = region->offset,
        };
        *known = profile_module(collector->profile, &module);
    }
    return (module_id)*known;
}

static frame_id frame_at(struct collector *collector, const struct target *target, uint64_t address)
{
    struct frame frame = {.address = address};
    const struct region *region = target->space ? address_space_find(target->space, address) : NULL;
    if (region && region->image) {
        frame.module = module_of(collector, region);
        frame.address -= region->bias;
    }
    return profile_frame(collector->profile, &frame);
}

stack_id collector_named_stack(struct collector *collector, const char *name)
{
    return profile_stack(collector->profile, 0, profile_named_frame(collector->profile, name));
}

stack_id collector_stack(struct collector *collector, const struct target *target,
                         const uint64_t *addresses, size_t count, bool whole)
{
    struct profile *profile = collector->profile;
    bool cut = !whole || count == 0 || count > collector->max_depth;
    if (count > collector->max_depth)
        count = collector->max_depth;

    stack_id stack = cut ? collector_named_stack(collector, FRAME_NAME_CUT) : 0;
    while (count > 0)
        stack = profile_stack(profile, stack, frame_at(collector, target, addresses[--count]));
    return stack;
}

/* A global lies in a segment of its image, though that of .bss has no file behind it. */
static const struct region *owner_of_data(const struct address_space *space, uint64_t address)
{
    size_t count = 0;
    const struct region *regions = address_space_regions(space, &count);
    for (const struct region *region = regions; region < regions + count; region++) {
        GElf_Phdr segment;
        for (int i = 0; region->image && gelf_getphdr(region->image->elf, i, &segment); i++)
            if (segment.p_type == PT_LOAD &&
                address - region->bias - segment.p_vaddr < segment.p_memsz)
                return region;
    }
    return NULL;
}

frame_id collector_data_frame(struct collector *collector, const struct target *target,
                              uint64_t address)
{
    struct frame frame = {.address = address, .flags = FRAME_DATA};
    const struct region *region = owner_of_data(target->space, address);
    if (region) {
        frame.module = module_of(collector, region);
        frame.address -= region->bias;
    }
    return profile_frame(collector->profile, &frame);
}

frame_id collector_named_frame(struct collector *collector, const char *name, uint32_t flags)
{
    struct frame frame = {.name = collector_string(collector, name), .flags = flags};
    return profile_frame(collector->profile, &frame);
}

stack_id collector_push(struct collector *collector, stack_id parent, frame_id frame)
{
    return profile_stack(collector->profile, parent, frame);
}

stack_id collector_push_all(struct collector *collector, stack_id parent, stack_id stack)
{
    struct frame_list list = {0};
    profile_unfold(collector->profile, stack, &list);
    for (size_t i = 0; i < list.count; i++)
        parent = collector_push(collector, parent, list.frames[i]);
    free(list.frames);
    return parent;
}

bool collector_is_cut(const struct collector *collector, stack_id stack)
{
    const struct profile *profile = collector->profile;
    while (profile->stacks[stack].parent)
        stack = profile->stacks[stack].parent;
    /* Only the mark has a name yet. */
    return profile->frames[profile->stacks[stack].frame].name != 0;
}

string_id collector_string(struct collector *collector, const char *text)
{
    return profile_intern(collector->profile, text);
}
