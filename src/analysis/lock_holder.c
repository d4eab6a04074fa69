#include "analysis/lock_holder.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/names.h"
#include "profile/view/runs.h"

static bool is_alive_during(const struct profile *profile, const struct thread *thread,
                            const struct run *wait)
{
    if (thread->run_count)
        return thread->runs[0].start < run_end(wait) && thread_end(thread) > wait->start;
    const struct process *process = &profile->processes[thread->process];
    return process->start <= run_end(wait) && (!process->end || process->end >= wait->start);
}

const struct thread *holder_of(const struct profile *profile, const struct thread *waiter,
                               const struct run *wait)
{
    const struct wait *lock = &wait->activity.wait;
    if (!lock->peer || (lock->flags & WAIT_PEER_EXITED))
        return NULL;
    /* A tid can occur twice, in a long recording or in merged ones. Of those alive during the wait,
     * take the one whose number is nearest to the waiter's. */
    const struct thread *best = NULL;
    for (const struct thread *thread = profile->threads;
         thread < profile->threads + profile->thread_count; thread++) {
        if (thread->tid != lock->peer || thread->input != waiter->input ||
            (thread->process != waiter->process && !(lock->flags & WAIT_SHARED)))
            continue;
        bool alive = is_alive_during(profile, thread, wait);
        if (alive && (!best || llabs((long long)thread->number - waiter->number) <
                                   llabs((long long)best->number - waiter->number)))
            best = thread;
    }
    return best;
}

static bool has_wait(const struct thread *thread, const struct run *wait)
{
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        if (run->activity.wait.peer == wait->activity.wait.peer && run->start <= wait->start &&
            run_end(run) > wait->start)
            return true;
    }
    return false;
}

const struct thread *waiter_in_pool(const struct profile *source, const struct profile *shown,
                                    const struct thread *pool, const struct run *wait)
{
    const char *name = profile_text(shown, pool->name);
    size_t stem = pool_name_length(name);
    for (size_t i = 0; pool->members > 1 && i < source->thread_count; i++) {
        const struct thread *thread = &source->threads[i];
        if (strncmp(profile_text(source, thread->name), name, stem) == 0 && has_wait(thread, wait))
            return thread;
    }
    return pool;
}

const char *lock_name_of(const struct profile *profile, const struct run *wait)
{
    return profile_text(profile, profile->frames[wait->activity.wait.object].name);
}

struct holder_share main_holder(const struct profile *profile, const struct thread *waiter,
                                const struct int_map *stacks, const char *lock, double *total)
{
    struct int_map slots = {0};
    struct holder_share most = {0}, *shares = must_calloc(waiter->run_count + 1, sizeof *shares);
    *total = 0;
    for (size_t i = 0; i < waiter->run_count; i++) {
        const struct run *run = &waiter->runs[i];
        if (!wait_is_on_futex(run->activity.wait.kind) ||
            (stacks && !int_map_find(stacks, run->activity.stack)) ||
            (lock && strcmp(lock_name_of(profile, run), lock) != 0))
            continue;
        *total += run->weight;
        if (!run->activity.wait.peer)
            continue;
        uint64_t *slot = int_map_slot(&slots, (uint32_t)run->activity.wait.peer);
        if (!*slot)
            *slot = slots.count;
        struct holder_share *share = &shares[*slot];
        share->weight += run->weight;
        if (!share->longest || run->weight > share->longest->weight)
            share->longest = run;
        if (share->weight > most.weight)
            most = *share;
    }
    free(shares);
    int_map_free(&slots);
    return most;
}
