/* Sorts threads into pools by their names, within groups of processes. */
#ifndef WALLPROF_PROFILE_VIEW_POOLS_H
#define WALLPROF_PROFILE_VIEW_POOLS_H

#include "profile/profile.h"

struct pool {
    uint32_t group;
    const char *name; /* of its first thread */
    size_t shared;    /* how much of that all the others have */
    bool mixed;       /* whether their names differ */
};

struct pools {
    struct pool *items; /* in order of appearance */
    size_t count, capacity;
    struct string_table stems;
    struct int_map by_stem;
};

void pools_init(struct pools *pools);
void pools_free(struct pools *pools);

/* The index of the thread's pool, which is added if it is new. `group` is that of its process,
 * or 0. The name must outlive the pools. */
size_t pools_add(struct pools *pools, uint32_t group, const char *thread_name);

/* Equal for the threads of one pool, in processes of one program. */
uint64_t pool_key(const struct profile *profile, const struct thread *thread);

/* "tp_osd_tp" or "msgr-worker-*", interned in `profile`. */
string_id pool_intern_name(const struct pool *pool, struct profile *profile);

#endif
