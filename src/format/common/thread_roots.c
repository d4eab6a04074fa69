#include "format/common/thread_roots.h"

#include <stdlib.h>

#include "format/common/convert.h"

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
    for (size_t i = 0; view->base && i < roots->count; i++) {
        const struct diff_pool *pool = &roots->diff.pools[i];
        char *name = pool->name ? must_strdup(profile_text(profile, pool->name)) : NULL;
        roots->items[i] = (struct thread_root){name, {pool->base, pool->now}};
    }
    for (size_t i = 0; !view->base && i < roots->count; i++) {
        static const struct thread empty;
        const struct thread *thread = &profile->threads[i];
        char *name = profile->traits & HAS_THREADS ? thread_name_or_number(profile, thread) : NULL;
        roots->items[i] = (struct thread_root){name, {&empty, thread}};
    }
}

void thread_roots_close(struct thread_roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        free(roots->items[i].name);
    free(roots->items);
    if (roots->diff.profile)
        diff_close(&roots->diff);
}
