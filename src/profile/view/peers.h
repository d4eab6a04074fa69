/* From a wait to the threads at its other end. */
#ifndef WALLPROF_PROFILE_VIEW_PEERS_H
#define WALLPROF_PROFILE_VIEW_PEERS_H

#include "profile/profile.h"

/* Threads that share an id are chained. Each link is a thread's index plus 1. */
struct thread_chains {
    struct int_map first;
    size_t *next;
};

/* The profile must outlive it, and not change. */
struct peer_index {
    const struct profile *profile;
    struct thread_chains by_tid, by_pid;
};

void peer_index_open(struct peer_index *index, const struct profile *profile);
void peer_index_close(struct peer_index *index);

/* In place of a time: whenever they lived. */
#define PEER_ANY_TIME INT64_MIN

/* The peer's threads that lived at `time`, one by one: pass NULL as `previous` for the first.
 * Returns NULL after the last, and so at once for a peer that was not recorded. */
const struct thread *peer_next_thread(const struct peer_index *index, const struct thread *waiter,
                                      const struct wait *wait, int64_t time,
                                      const struct thread *previous);

/* The one thread that the peer had at `time`; NULL if it had none or several. */
const struct thread *peer_only_thread(const struct peer_index *index, const struct thread *waiter,
                                      const struct wait *wait, int64_t time);

#endif
