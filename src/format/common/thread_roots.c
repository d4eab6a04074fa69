#include "format/common/thread_roots.h"

#include <stdlib.h>

#include "format/common/convert.h"

static void add_pools(struct thread_roots *roots, const struct view *view)
{
    diff_open(&roots->diff, view);
    const struct profile *profile = roots->profile = roots->diff.profile;
    roots->items = must_calloc(roots->diff.pool_count, sizeof *roots->items);
    for (; roots->count < roots->diff.pool_count; roots->count++) {
        const struct diff_pool *pool = &roots->diff.pools[roots->count];
        bool has_name = pool->now->name && !pool->is_process;
        roots->items[roots->count] = (struct thread_root){
            .process = pool->process ? profile_text(profile, pool->process) : NULL,
            .name = has_name ? must_strdup(profile_text(profile, pool->now->name)) : NULL,
            .sides = {pool->base, pool->now},
        };
    }
}

static void add_threads(struct thread_roots *roots, const struct process_entry *entry,
                        enum root_naming naming)
{
    static const struct thread empty;
    bool has_names = roots->profile->traits & HAS_THREADS && !entry->is_one_thread;
    for (size_t i = 0; i < entry->thread_count; i++)
        roots->items[roots->count++] = (struct thread_root){
            .process = naming == ROOTS_FOR_TOOLS ? entry->name : entry->caption,
            .name = has_names ? thread_name_or_number(roots->profile, entry->threads[i]) : NULL,
            .sides = {&empty, entry->threads[i]},
        };
}

void thread_roots_open(struct thread_roots *roots, const struct view *view, enum root_naming naming)
{
    *roots = (struct thread_roots){.profile = view->profile};
    if (view->base) {
        add_pools(roots, view);
        return;
    }
    process_list_open(&roots->processes, view, naming == ROOTS_FOR_TOOLS ? LIST_EACH : LIST_CROWDS);
    roots->items = must_calloc(view->profile->thread_count, sizeof *roots->items);
    for (size_t i = 0; i < roots->processes.count; i++)
        add_threads(roots, &roots->processes.entries[i], naming);
}

void thread_roots_close(struct thread_roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        free(roots->items[i].name);
    free(roots->items);
    process_list_close(&roots->processes);
    if (roots->diff.profile)
        diff_close(&roots->diff);
}
