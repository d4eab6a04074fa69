#include "collect/shared_locks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

/* Hundreds of processes may wait on one lock, so their mappings are read again seldom, unless they
 * lack what is looked for. */
#define MAPS_AGE (2 * SECOND)
#define MAPS_AGE_IF_LACKING (100 * MILLISECOND)

enum {
    MOST_IDLE_LOCKS = 512
};

/* Shared memory is always a file, if only one without a name. */
struct place {
    uint64_t file, offset;
};

static frame_id object_at(struct collector *collector, const struct mapping *mapping,
                          struct place place, uint64_t address)
{
    uint64_t *known = int_map_slot(&collector->shared_locks, hash_mix(place.file, place.offset));
    if (!*known) {
        char *name = mapping->deleted ? must_format("shared memory %" PRIu64 "+0x%" PRIx64,
                                                    mapping->inode, place.offset)
                                      : must_format("%s+0x%" PRIx64, mapping->path, place.offset);
        struct frame frame = {.name = profile_intern(collector->profile, name),
                              .address = address,
                              .flags = FRAME_DATA};
        *known = profile_frame(collector->profile, &frame);
        free(name);
    }
    return (frame_id)*known;
}

static bool maps_place(const struct maps *maps, struct place place)
{
    for (const struct mapping *at = maps->mappings; at < maps->mappings + maps->count; at++)
        if (at->shared && mapping_file_key(at) == place.file &&
            place.offset - at->offset < at->end - at->start)
            return true;
    return false;
}

/* Our id for the target's thread that it calls `owner`, if that lives and can reach the lock. */
static pid_t find_thread(struct target *target, pid_t owner, struct place place)
{
    pid_t tid = target->ended ? 0 : lock_finder_outer_id(&target->locks, owner);
    const uint64_t *sampled = int_map_find(&target->threads, (uint64_t)tid);
    struct thread_stat stat;
    return sampled && *sampled &&
                   (maps_place(lock_finder_maps(&target->locks, MAPS_AGE), place) ||
                    maps_place(lock_finder_maps(&target->locks, MAPS_AGE_IF_LACKING), place)) &&
                   thread_read_stat(target->pid, tid, &stat) && !stat.exiting
               ? tid
               : 0;
}

/* Threads in two PID namespaces can have the same id. Then neither is named. */
static pid_t find_holder(const struct collector *collector, const struct target *waiter,
                         pid_t owner, struct place place, pid_t holder)
{
    for (size_t i = 0; i < collector->target_count; i++) {
        struct target *target = collector->targets[i];
        pid_t tid = target == waiter ? 0 : find_thread(target, owner, place);
        if (tid && holder)
            return 0;
        holder = tid ? tid : holder;
    }
    return holder;
}

bool shared_lock_describe(struct collector *collector, struct target *waiter,
                          const struct lock_reading *lock, struct wait *wait)
{
    if (!lock->shared || collector->target_count < 2)
        return false;
    const struct mapping *mapping =
        maps_find(lock_finder_maps(&waiter->locks, MAPS_AGE), lock->address);
    if (!mapping)
        mapping = maps_find(lock_finder_maps(&waiter->locks, MAPS_AGE_IF_LACKING), lock->address);
    if (!mapping || !mapping->shared)
        return false;
    struct place place = {mapping_file_key(mapping),
                          mapping->offset + (lock->address - mapping->start)};
    wait->object = object_at(collector, mapping, place, lock->address);
    wait->flags |= WAIT_SHARED;
    if (lock->owner)
        wait->peer = find_holder(collector, waiter, lock->owner, place, wait->peer);
    return true;
}

/* A lock's object has the address of its first waiter, so even an idle one is kept if there is
 * room: it would come back as another object. */
void shared_locks_renumber(struct collector *collector, struct renumbering *renumbering)
{
    struct int_map *locks = &collector->shared_locks;
    for (size_t i = 0; i < locks->count; i++) {
        uint64_t *object = &locks->entries[i].value;
        *object = i + MOST_IDLE_LOCKS >= locks->count
                      ? copy_frame(&renumbering->copy, (frame_id)*object)
                      : renumbering_find_frame(renumbering, (frame_id)*object);
    }
    drop_empty_entries(locks);
}
