#include "collect/waits.h"

#include "collect/shared_locks.h"

static frame_id lock_object(struct collector *collector, struct target *target, uint64_t address)
{
    uint64_t key = hash_mix(hash_mix(0, address), address_space_generation(target->space));
    uint64_t *known = int_map_slot(&target->lock_objects, key);
    if (!*known)
        *known = stack_intern_data(&collector->stacks, target->space,
                                   collector_process(collector, target), address);
    return (frame_id)*known;
}

struct wait collector_wait(struct collector *collector, struct target *target,
                           const struct thread_syscall *call, stack_id stack,
                           const struct lock_copy *copy)
{
    struct wait wait = {0};
    if (!LOCK_LAYOUTS_KNOWN)
        return wait;
    collector->profile->traits |= HAS_LOCKS;
    struct lock_reading lock =
        lock_find(&target->locks, collector->profile, stack, call, copy, &wait);
    if (lock.address && !shared_lock_describe(collector, target, &lock, &wait))
        wait.object = lock_object(collector, target, lock.address);
    if (lock.address && !wait.kind)
        wait.kind = WAIT_FUTEX;
    return wait;
}

struct wait collector_sleeper_wait(struct collector *collector, struct target *target, pid_t tid,
                                   const struct thread_syscall *call, stack_id stack)
{
    struct lock_copy copy;
    struct thread_syscall after;
    /* If it has woken meanwhile, the copy may show a later holder, or even the thread itself. */
    if (lock_take_copy(tid, call, &copy))
        copy.taken = thread_read_syscall(target->pid, tid, &after) && after.pc == call->pc &&
                     after.arguments[0] == call->arguments[0];
    return collector_wait(collector, target, call, stack, &copy);
}
