/* In some pools one thread holds a lock while it waits for work, and the spare ones queue on that
 * lock. They are idle too. */
#ifndef WALLPROF_PROFILE_VIEW_SPARE_THREADS_H
#define WALLPROF_PROFILE_VIEW_SPARE_THREADS_H

#include "profile/view/peers.h"
#include "profile/view/work_waits.h"

/* A thread that waited for work in some line. */
struct receiver {
    const struct thread *thread;
    size_t next; /* the index of another in that line, plus 1 */
};

/* Starts with the first four members. */
struct spare_threads {
    struct call_sites *sites;
    const struct peer_index *peers;
    role_finder *role_of;
    void *context;

    bool has_receivers; /* they are listed when first needed */
    struct int_map by_line;
    struct receiver *receivers;
    size_t count, capacity;
};

/* For a wait for a lock: whether its holder waits for work in the same function meanwhile. With no
 * known holder, a thread of the same pool that waits in the same line is taken for it. */
bool queues_for_work(struct spare_threads *spares, const struct thread *thread,
                     const struct run *run);
void spare_threads_free(struct spare_threads *spares);

#endif
