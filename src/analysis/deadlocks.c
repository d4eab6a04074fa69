#include "analysis/deadlocks.h"

#include <stdlib.h>

#include "analysis/lock_holder.h"
#include "profile/view/runs.h"

/* The threads of a running process are not all read at one instant, so one round proves little. */
enum {
    FEWEST_SAMPLES = 3
};

/* Threads that were seen to wake from the wait must then stay asleep for this many microseconds,
 * and for this share of the time since the wait was first seen. */
static const int64_t SHORTEST_STALL = 1000000;
static const double STALLED_SHARE = 0.9;

static const struct run *last_run(const struct thread *thread)
{
    return &thread->runs[thread->run_count - 1];
}

/* The start of the wait in which the thread ends, or -1 if that is short or may time out. A signal
 * or a stop can split one wait into several runs. */
static int64_t stuck_since(const struct thread *thread)
{
    if (!thread->run_count)
        return -1;
    const struct wait *final = &last_run(thread)->activity.wait;
    if (!wait_is_for_lock(final->kind))
        return -1;
    double samples = 0;
    int64_t since = 0;
    for (size_t i = thread->run_count; i-- > 0;) {
        const struct wait *wait = &thread->runs[i].activity.wait;
        if (wait->object != final->object || wait->peer != final->peer)
            break;
        samples += thread->runs[i].weight;
        since = thread->runs[i].start;
    }
    return final->peer && !(final->flags & WAIT_TIMED) && samples >= FEWEST_SAMPLES ? since : -1;
}

static const struct thread *blocker_of(const struct profile *profile, const struct thread *thread)
{
    if (stuck_since(thread) < 0)
        return NULL;
    const struct thread *holder = holder_of(profile, thread, last_run(thread));
    return holder && holder->run_count && thread_end(holder) == thread_end(thread) ? holder : NULL;
}

static struct deadlock follow_holders(const struct profile *profile, const struct thread *first)
{
    struct deadlock deadlock = {0};
    size_t capacity = 0;
    const struct thread *thread = first;
    do {
        struct deadlock_link link = {thread, last_run(thread),
                                     lock_name_of(profile, last_run(thread))};
        ARRAY_PUSH(deadlock.links, deadlock.count, capacity, link);
        int64_t since = stuck_since(thread);
        deadlock.since = since > deadlock.since ? since : deadlock.since;
        thread = blocker_of(profile, thread);
    } while (thread && thread != first);
    return deadlock;
}

/* A thread can wake and be back in the same wait by the next sample, as with a mutex that another
 * thread unlocks. But the lock has the same holder then only if that woke too, so a thread that
 * wakes alone, as for a signal, has made no progress. An early wake-up only moves `since`. */
static bool made_no_progress(struct deadlock *deadlock)
{
    int64_t end = run_end(deadlock->links[0].run), seen_since = deadlock->since, woke_after = 0;
    for (size_t i = 0; i < deadlock->count; i++) {
        int64_t waiter = deadlock->links[i].thread->woke_after;
        int64_t holder = deadlock->links[(i + 1) % deadlock->count].thread->woke_after;
        int64_t both = waiter < holder ? waiter : holder;
        woke_after = both > woke_after ? both : woke_after;
    }
    if (woke_after > deadlock->since)
        deadlock->since = woke_after;
    int64_t stalled = end - deadlock->since;
    return !woke_after || (stalled >= SHORTEST_STALL &&
                           (double)stalled >= STALLED_SHARE * (double)(end - seen_since));
}

struct deadlock_list deadlocks_find(const struct profile *profile)
{
    struct deadlock_list list = {0};
    /* Each thread has one blocker at most, so a walk that meets its own mark has found a cycle. */
    size_t *marks = must_calloc(profile->thread_count, sizeof *marks);
    for (size_t start = 0; start < profile->thread_count; start++) {
        const struct thread *thread = &profile->threads[start];
        for (; thread && !marks[thread - profile->threads]; thread = blocker_of(profile, thread))
            marks[thread - profile->threads] = start + 1;
        if (!thread || marks[thread - profile->threads] != start + 1)
            continue;
        struct deadlock deadlock = follow_holders(profile, thread);
        if (made_no_progress(&deadlock))
            ARRAY_PUSH(list.deadlocks, list.count, list.capacity, deadlock);
        else
            free(deadlock.links);
    }
    free(marks);
    return list;
}

void deadlocks_free(struct deadlock_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->deadlocks[i].links);
    free(list->deadlocks);
    *list = (struct deadlock_list){0};
}
