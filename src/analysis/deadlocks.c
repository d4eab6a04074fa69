#include "analysis/deadlocks.h"

#include <stdlib.h>

#include "profile/view/runs.h"

/* The threads of a running process are not all read at one instant, so one round proves little. */
enum {
    FEWEST_SAMPLES = 3
};

/* For threads that have been seen to wake from a wait for a lock. In microseconds. */
static const int64_t SHORTEST_STILLNESS = 1000000;
static const double STILL_SHARE = 0.9;

const struct thread *holder_of(const struct profile *profile, const struct thread *waiter,
                               const struct run *wait)
{
    const struct wait *lock = &wait->activity.wait;
    if (!lock->peer || (lock->flags & WAIT_PEER_EXITED))
        return NULL;
    /* An id can come twice: in a long recording, or in merged ones. Take the nearest that fits. */
    const struct thread *best = NULL;
    for (const struct thread *thread = profile->threads;
         thread < profile->threads + profile->thread_count; thread++) {
        if (thread->tid != lock->peer || thread_pid(profile, thread) != thread_pid(profile, waiter))
            continue;
        bool fits = !thread->run_count ||
                    (thread->runs[0].start < run_end(wait) && thread_end(thread) > wait->start);
        if (fits && (!best || llabs((long long)thread->number - waiter->number) <
                                  llabs((long long)best->number - waiter->number)))
            best = thread;
    }
    return best;
}

const char *lock_name_of(const struct profile *profile, const struct run *wait)
{
    return profile_text(profile, profile->frames[wait->activity.wait.object].name);
}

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

static struct deadlock trace_cycle(const struct profile *profile, const struct thread *first)
{
    struct deadlock cycle = {0};
    size_t capacity = 0;
    const struct thread *thread = first;
    do {
        struct deadlock_link link = {thread, last_run(thread),
                                     lock_name_of(profile, last_run(thread))};
        ARRAY_PUSH(cycle.links, cycle.count, capacity, link);
        int64_t since = stuck_since(thread);
        cycle.since = since > cycle.since ? since : cycle.since;
        thread = blocker_of(profile, thread);
    } while (thread && thread != first);
    return cycle;
}

/* A thread can wake and be back in the same wait by the next sample, as with a mutex that another
 * thread unlocks. But the lock has the same holder then only if that woke too, so a thread that
 * wakes alone, as for a signal, has got nowhere. A waking that is long past only puts off the
 * start. */
static bool stood_still(struct deadlock *cycle)
{
    int64_t end = run_end(cycle->links[0].run), seen_since = cycle->since, woke_after = 0;
    for (size_t i = 0; i < cycle->count; i++) {
        int64_t waiter = cycle->links[i].thread->woke_after;
        int64_t holder = cycle->links[(i + 1) % cycle->count].thread->woke_after;
        int64_t both = waiter < holder ? waiter : holder;
        woke_after = both > woke_after ? both : woke_after;
    }
    if (woke_after > cycle->since)
        cycle->since = woke_after;
    int64_t still = end - cycle->since;
    return !woke_after || (still >= SHORTEST_STILLNESS &&
                           (double)still >= STILL_SHARE * (double)(end - seen_since));
}

static void add_cycle(struct deadlock_list *list, struct deadlock cycle)
{
    if (stood_still(&cycle))
        ARRAY_PUSH(list->deadlocks, list->count, list->capacity, cycle);
    else
        free(cycle.links);
}

struct deadlock_list deadlocks_find(const struct profile *profile)
{
    struct deadlock_list list = {0};
    /* Each thread has one blocker at most, so a walk that meets its own mark has closed a cycle. */
    size_t *marks = must_calloc(profile->thread_count, sizeof *marks);
    for (size_t start = 0; start < profile->thread_count; start++) {
        const struct thread *thread = &profile->threads[start];
        for (; thread && !marks[thread - profile->threads]; thread = blocker_of(profile, thread))
            marks[thread - profile->threads] = start + 1;
        if (thread && marks[thread - profile->threads] == start + 1)
            add_cycle(&list, trace_cycle(profile, thread));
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
