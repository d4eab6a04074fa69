#include "profile/view/peers.h"

#include <stdlib.h>

#include "profile/view/runs.h"

/* Ids mean something only within one recording of a merge. */
static uint64_t key_of(const struct thread *thread, int32_t id)
{
    return (uint64_t)thread->input << 32 | (uint32_t)id;
}

static void chain(struct thread_chains *chains, uint64_t key, size_t index)
{
    uint64_t *first = int_map_slot(&chains->first, key);
    chains->next[index] = *first;
    *first = index + 1;
}

void peer_index_open(struct peer_index *index, const struct profile *profile)
{
    *index = (struct peer_index){
        .profile = profile,
        .by_tid.next = must_calloc(profile->thread_count, sizeof(size_t)),
        .by_pid.next = must_calloc(profile->thread_count, sizeof(size_t)),
    };
    for (size_t i = profile->thread_count; i-- > 0;) {
        const struct thread *thread = &profile->threads[i];
        chain(&index->by_tid, key_of(thread, thread->tid), i);
        chain(&index->by_pid, key_of(thread, thread_pid(profile, thread)), i);
    }
}

void peer_index_close(struct peer_index *index)
{
    int_map_free(&index->by_tid.first);
    int_map_free(&index->by_pid.first);
    free(index->by_tid.next);
    free(index->by_pid.next);
}

/* A thread that was left out of the recording has no runs. */
static bool lives_at(const struct profile *profile, const struct thread *thread, int64_t time)
{
    if (!(profile->traits & HAS_TIMES) || time == PEER_ANY_TIME)
        return true;
    if (thread->run_count)
        return thread->runs[0].start <= time && time < thread_end(thread);
    const struct process *process = &profile->processes[thread->process];
    return process->start <= time && (!process->end || time < process->end);
}

const struct thread *peer_next_thread(const struct peer_index *index, const struct thread *waiter,
                                      const struct wait *wait, int64_t time,
                                      const struct thread *previous)
{
    const struct profile *profile = index->profile;
    const struct thread_chains *chains =
        wait_peer_is_thread(wait->kind) ? &index->by_tid : &index->by_pid;
    const uint64_t *first = int_map_find(&chains->first, key_of(waiter, wait->peer));
    if (!first || !wait->peer || wait->flags & WAIT_PEER_EXITED)
        return NULL;
    bool same_process = wait_peer_is_thread(wait->kind) && !(wait->flags & WAIT_SHARED);
    for (size_t link = previous ? chains->next[previous - profile->threads] : *first; link;
         link = chains->next[link - 1]) {
        const struct thread *thread = &profile->threads[link - 1];
        if (lives_at(profile, thread, time) &&
            (!same_process || thread->process == waiter->process))
            return thread;
    }
    return NULL;
}

const struct thread *peer_only_thread(const struct peer_index *index, const struct thread *waiter,
                                      const struct wait *wait, int64_t time)
{
    const struct thread *first = peer_next_thread(index, waiter, wait, time, NULL);
    return first && !peer_next_thread(index, waiter, wait, time, first) ? first : NULL;
}
