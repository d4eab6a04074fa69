#include "collect/ids/renumbering.h"

void renumber_stack(struct renumbering *renumbering, stack_id *stack)
{
    *stack = copy_stack(&renumbering->copy, *stack);
}

void renumber_process(struct renumbering *renumbering, process_index *process)
{
    *process = copy_process(&renumbering->copy, *process);
}

void renumber_thread(struct renumbering *renumbering, size_t *thread)
{
    struct profile_copy *copy = &renumbering->copy;
    size_t *known = &renumbering->threads[*thread];
    if (!*known)
        *known = copy_thread(copy, &copy->from->threads[*thread]) + 1;
    *thread = *known - 1;
}

void renumber_wait(struct renumbering *renumbering, struct wait *wait)
{
    wait->object = copy_frame(&renumbering->copy, wait->object);
    wait->peer_name = copy_string(&renumbering->copy, wait->peer_name);
}

void renumber_activity(struct renumbering *renumbering, struct activity *activity)
{
    *activity = copy_activity(&renumbering->copy, activity);
}

frame_id renumbering_find_frame(const struct renumbering *renumbering, frame_id frame)
{
    uint32_t known = renumbering->copy.frames[frame];
    return known ? known - 1 : 0;
}

bool renumbering_has_process(const struct renumbering *renumbering, process_index process)
{
    const struct process *old = &renumbering->copy.from->processes[process];
    const struct profile *fresh = renumbering->copy.to;
    for (size_t i = 1; i < fresh->process_count; i++)
        if (fresh->processes[i].pid == old->pid && fresh->processes[i].start == old->start)
            return true;
    return false;
}

void drop_empty_entries(struct int_map *map)
{
    struct int_map kept = {0};
    for (size_t i = 0; i < map->count; i++)
        if (map->entries[i].value)
            *int_map_slot(&kept, map->entries[i].key) = map->entries[i].value;
    int_map_free(map);
    *map = kept;
}
