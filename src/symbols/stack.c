#include "symbols/stack.h"

#include "symbols/unwind/frame_facts.h"

void stack_interner_free(struct stack_interner *interner)
{
    int_map_free(&interner->modules);
}

static module_id module_of(struct stack_interner *interner, const struct region *region)
{
    uint64_t *known = int_map_slot(&interner->modules, (uintptr_t)region->image);
    if (!*known) {
        struct module module = {
            .path = profile_intern(interner->profile, region->image->path),
            .build_id = profile_intern(interner->profile, region->image->build_id),
            .start = region->start,
            .end = region->end,
            .offset = region->offset,
        };
        *known = profile_module(interner->profile, &module);
    }
    return (module_id)*known;
}

static frame_id intern_frame(struct stack_interner *interner, const struct region *region,
                             process_index process, struct frame frame)
{
    if (region && region->image) {
        frame.module = module_of(interner, region);
        frame.address -= region->bias;
    } else {
        frame.process = process;
    }
    return profile_frame(interner->profile, &frame);
}

stack_id stack_intern(struct stack_interner *interner, const struct address_space *space,
                      process_index process, const uint64_t *addresses, size_t count, bool whole)
{
    struct profile *profile = interner->profile;
    stack_id stack = 0;
    if (!whole || count == 0 || count > interner->max_depth)
        stack = profile_stack(profile, 0, profile_named_frame(profile, FRAME_NAME_CUT));
    for (size_t i = count < interner->max_depth ? count : interner->max_depth; i-- > 0;) {
        const struct region *region = space ? address_space_find(space, addresses[i]) : NULL;
        frame_id frame =
            intern_frame(interner, region, process, (struct frame){.address = addresses[i]});
        stack = profile_stack(profile, stack, frame);
    }
    return stack;
}

/* A global lies in a segment of its image, though that of .bss has no file behind it. */
static const struct region *region_of_variable(const struct address_space *space, uint64_t address)
{
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = &space->regions[i];
        GElf_Phdr segment;
        for (int next = 0;
             region->image && elf_file_next_segment(region->image->elf, PT_LOAD, &next, &segment);)
            if (address - region->bias - segment.p_vaddr < segment.p_memsz)
                return region;
    }
    return NULL;
}

frame_id stack_intern_data(struct stack_interner *interner, const struct address_space *space,
                           process_index process, uint64_t address)
{
    return intern_frame(interner, region_of_variable(space, address), process,
                        (struct frame){.address = address, .flags = FRAME_DATA});
}

/* Past an image whose file is missing, any word may have been taken for a return address. */
static size_t count_code_frames(const struct address_space *space, const uint64_t *addresses,
                                size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct region *region = address_space_find(space, addresses[i]);
        if (i > 0 && (!region || !region->executable))
            return i;
        if (region && region->image && !region->image->elf)
            return i + 1;
    }
    return count;
}

struct stack_verdict stack_judge(const struct address_space *space, const uint64_t *addresses,
                                 size_t count, size_t max_depth)
{
    size_t kept = count_code_frames(space, addresses, count);
    bool by_tables = true, skips_frame = false;
    for (size_t i = 0; i < kept; i++) {
        unsigned facts = frame_facts(space, addresses[i]);
        skips_frame |= i == 0 && (facts & FRAME_HIDES_CALLER);
        /* A guess can be a stale copy of an entry point's address, with true frames beyond. */
        bool ends = facts & FRAME_FIBER_START ? i > 0 : by_tables;
        if ((facts & FRAME_OUTERMOST) && (ends || i + 1 == kept))
            return (struct stack_verdict){i + 1, !skips_frame, by_tables};
        by_tables &= (facts & FRAME_HAS_TABLE) != 0;
    }
    return (struct stack_verdict){kept, false, count == 0 || (by_tables && kept > max_depth)};
}

void stack_restore_fiber_start(const struct address_space *space, uint64_t *addresses, size_t count)
{
    if (count && (frame_facts(space, addresses[count - 1]) & FRAME_FIBER_START))
        addresses[count - 1]++;
}

stack_id stack_intern_foreign(struct stack_interner *interner, const struct address_space *space,
                              process_index process, uint64_t *addresses, size_t count)
{
    struct stack_verdict verdict = stack_judge(space, addresses, count, interner->max_depth);
    stack_restore_fiber_start(space, addresses, verdict.count);
    return stack_intern(interner, space, process, addresses, verdict.count, verdict.whole);
}
