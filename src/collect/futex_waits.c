#include "collect/futex_waits.h"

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

static enum futex_user user_of(struct collector *collector, const struct target *target,
                               const struct thread_syscall *call, stack_id stack)
{
    const struct region *code = address_space_find(target->space, call->pc);
    return code && code->image && stack
               ? futex_code_user(&collector->futex_code, code->image, collector->profile, stack)
               : USER_OTHER;
}

struct wait futex_wait_from_copy(struct collector *collector, struct target *target,
                                 const struct thread_syscall *call, stack_id stack,
                                 const struct lock_copy *copy)
{
    if (!lock_is_futex_wait(call))
        return (struct wait){0};
    struct wait wait = {.kind = WAIT_FUTEX};
    struct lock_reading lock =
        lock_find(&target->locks, user_of(collector, target, call, stack), call, copy, &wait);
    wait.flags |= lock.timed ? WAIT_TIMED : 0;
    if (lock.address && !shared_lock_describe(collector, target, &lock, &wait))
        wait.object = lock_object(collector, target, lock.address);
    return wait;
}

struct wait futex_wait_of_sleeper(struct collector *collector, struct target *target, pid_t tid,
                                  const struct thread_syscall *call, stack_id stack)
{
    struct lock_copy copy;
    struct thread_syscall after;
    /* If it has woken meanwhile, the copy may show a later holder, or even the thread itself. */
    if (lock_take_copy(tid, call, &copy))
        copy.taken = thread_read_syscall(target->pid, tid, &after) && after.pc == call->pc &&
                     after.arguments[0] == call->arguments[0];
    return futex_wait_from_copy(collector, target, call, stack, &copy);
}
