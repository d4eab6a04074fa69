#include "format/branches.h"

#include <stdlib.h>

#include "format/plain.h"

static struct branch branch_of_pool(const struct profile *profile, const struct diff_pool *pool)
{
    return (struct branch){
        .name = pool->name ? must_strdup(profile_text(profile, pool->name)) : NULL,
        .sides = {[SIDE_BASE] = pool->base, [SIDE_NOW] = pool->now},
    };
}

static struct branch branch_of_thread(const struct profile *profile, const struct thread *thread)
{
    static const struct thread nobody;
    return (struct branch){
        .name = profile->traits & HAS_THREADS ? plain_thread_name(profile, thread) : NULL,
        .sides = {[SIDE_BASE] = &nobody, [SIDE_NOW] = thread},
    };
}

void branches_open(struct branches *branches, const struct view *view)
{
    *branches = (struct branches){.profile = view->profile, .count = view->profile->thread_count};
    if (view->base) {
        diff_open(&branches->diff, view);
        branches->profile = branches->diff.profile;
        branches->count = branches->diff.pool_count;
    }
    const struct profile *profile = branches->profile;
    branches->items = must_calloc(branches->count, sizeof *branches->items);
    for (size_t i = 0; i < branches->count; i++)
        branches->items[i] = view->base ? branch_of_pool(profile, &branches->diff.pools[i])
                                        : branch_of_thread(profile, &profile->threads[i]);
}

void branches_close(struct branches *branches)
{
    for (size_t i = 0; i < branches->count; i++)
        free(branches->items[i].name);
    free(branches->items);
    if (branches->diff.profile)
        diff_close(&branches->diff);
}
