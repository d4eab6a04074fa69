#include "format/common/thread_roots.h"

#include <stdlib.h>

#include "format/common/convert.h"

static struct thread_root root_of_pool(const struct profile *profile, const struct diff_pool *pool)
{
    return (struct thread_root){
        .name = pool->name ? must_strdup(profile_text(profile, pool->name)) : NULL,
        .sides = {[SIDE_BASE] = pool->base, [SIDE_NOW] = pool->now},
    };
}

static struct thread_root root_of_thread(const struct profile *profile, const struct thread *thread)
{
    static const struct thread empty;
    return (struct thread_root){
        .name = profile->traits & HAS_THREADS ? thread_name_or_number(profile, thread) : NULL,
        .sides = {[SIDE_BASE] = &empty, [SIDE_NOW] = thread},
    };
}

void thread_roots_open(struct thread_roots *roots, const struct view *view)
{
    *roots = (struct thread_roots){.profile = view->profile, .count = view->profile->thread_count};
    if (view->base) {
        diff_open(&roots->diff, view);
        roots->profile = roots->diff.profile;
        roots->count = roots->diff.pool_count;
    }
    const struct profile *profile = roots->profile;
    roots->items = must_calloc(roots->count, sizeof *roots->items);
    for (size_t i = 0; i < roots->count; i++)
        roots->items[i] = view->base ? root_of_pool(profile, &roots->diff.pools[i])
                                     : root_of_thread(profile, &profile->threads[i]);
}

void thread_roots_close(struct thread_roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        free(roots->items[i].name);
    free(roots->items);
    if (roots->diff.profile)
        diff_close(&roots->diff);
}
