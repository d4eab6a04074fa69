#include "collect/stacks.h"

#include <stdio.h>
#include <stdlib.h>

#include "collect/syscall_names.h"

stack_id collector_named_stack(struct collector *collector, const char *name)
{
    return profile_stack(collector->profile, 0, profile_named_frame(collector->profile, name));
}

stack_id collector_stack(struct collector *collector, const struct target *target,
                         const uint64_t *addresses, size_t count, bool whole)
{
    return stack_intern(&collector->stacks, target->space, collector_process(collector, target),
                        addresses, count, whole);
}

stack_id collector_foreign_stack(struct collector *collector, const struct target *target,
                                 uint64_t *addresses, size_t count)
{
    return stack_intern_foreign(&collector->stacks, target->space,
                                collector_process(collector, target), addresses, count);
}

frame_id collector_named_frame(struct collector *collector, const char *name, uint32_t flags)
{
    struct frame frame = {.name = profile_intern(collector->profile, name), .flags = flags};
    return profile_frame(collector->profile, &frame);
}

string_id collector_syscall(struct collector *collector, long number)
{
    if (number < 0)
        return 0;
    if ((size_t)number < syscall_name_count && syscall_names[number])
        return profile_intern(collector->profile, syscall_names[number]);
    char name[32];
    snprintf(name, sizeof name, "syscall_%ld", number);
    return profile_intern(collector->profile, name);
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
    /* Until the profile is symbolized, only FRAME_NAME_CUT has a name. */
    return profile->frames[profile->stacks[stack].frame].name != 0;
}
