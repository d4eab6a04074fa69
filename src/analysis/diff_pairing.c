#include "analysis/diff_pairing.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/filter.h"

bool *pairing_choose_threads(const struct view *view, const struct profile *source)
{
    bool *chosen = filter_threads(&view->options, source);
    for (size_t i = 0; i < source->thread_count; i++)
        chosen[i] &= source->threads[i].run_count > 0;
    return chosen;
}

static size_t count_pools(const struct pairing *pairing, const struct profile *source)
{
    bool *chosen = pairing_choose_threads(pairing->view, source),
         *is_one = one_thread_processes(source);
    struct groups groups;
    struct pools pools;
    groups_init(&groups, LIKE_ROLE);
    pools_init(&pools);
    for (size_t i = 0; i < source->thread_count; i++) {
        const struct thread *thread = &source->threads[i];
        if (chosen[i])
            pools_add(
                &pools, pairing->by_process ? groups_add(&groups, source, thread->process) : 0,
                name_for_pool(source, thread, pairing->by_process && is_one[thread->process]));
    }
    free(is_one);
    size_t count = pools.count;
    pools_free(&pools);
    groups_free(&groups);
    free(chosen);
    return count;
}

/* Threads inherit their program's name, so two builds with one pool each pair up whatever they
 * are called. */
static bool pairs_by_name(const struct pairing *pairing)
{
    const struct view *view = pairing->view;
    return view->source->traits & view->base_source->traits & HAS_THREADS &&
           (count_pools(pairing, view->source) > 1 || count_pools(pairing, view->base_source) > 1);
}

static bool has_one_named_process(const struct profile *profile)
{
    return profile->process_count == 2 && process_name(profile, 1);
}

static bool pairs_by_process(const struct profile *now, const struct profile *base)
{
    if (!(now->traits & base->traits & HAS_THREADS))
        return false;
    if (has_several_processes(now))
        return has_several_processes(base) || has_one_named_process(base);
    return has_several_processes(base) && has_one_named_process(now);
}

/* The process that was asked for, if it has a name; or 0. */
static process_index find_target(const struct profile *profile)
{
    for (process_index i = 1; i < profile->process_count; i++)
        if (profile->processes[i].pid == profile->meta.pid)
            return profile->processes[i].name ? i : 0;
    return 0;
}

static bool is_same_program(const struct profile *a, process_index of_a, const struct profile *b,
                            process_index of_b)
{
    return strcmp(profile_text(a, a->processes[of_a].name),
                  profile_text(b, b->processes[of_b].name)) == 0;
}

static bool is_same_kind(const struct profile *a, process_index of_a, const struct profile *b,
                         process_index of_b)
{
    struct buffer kind_a = {0}, kind_b = {0};
    process_kind(&kind_a, a, of_a, LIKE_ROLE, 0);
    process_kind(&kind_b, b, of_b, LIKE_ROLE, 0);
    bool is_same = strcmp(buffer_text(&kind_a), buffer_text(&kind_b)) == 0;
    buffer_free(&kind_a);
    buffer_free(&kind_b);
    return is_same;
}

/* Whether `other` has a process of that program; with `by_kind`, one that is also like it. */
static bool has_partner(const struct profile *profile, process_index process,
                        const struct profile *other, bool by_kind)
{
    for (process_index i = 1; i < other->process_count; i++)
        if (is_same_program(profile, process, other, i) &&
            (!by_kind || is_same_kind(profile, process, other, i)))
            return true;
    return false;
}

/* Two builds of the program that was asked for may have different names, and two runs different
 * titles: nginx puts its arguments there. */
static void find_renamed(struct pairing *pairing)
{
    const struct view *view = pairing->view;
    process_index base = find_target(view->base_source), now = find_target(view->source);
    if (!base || !now)
        return;
    bool by_kind = is_same_program(view->base_source, base, view->source, now);
    if (!has_partner(view->base_source, base, view->source, by_kind) &&
        !has_partner(view->source, now, view->base_source, by_kind)) {
        pairing->renamed[BASE] = base;
        pairing->renamed[NOW] = now;
    }
}

void pairing_open(struct pairing *pairing, const struct view *view)
{
    *pairing = (struct pairing){.view = view,
                                .by_process = pairs_by_process(view->source, view->base_source)};
    pairing->by_name = pairs_by_name(pairing);
    find_renamed(pairing);
    groups_init(&pairing->groups, LIKE_ROLE);
    pools_init(&pairing->pools);
}

void pairing_close(struct pairing *pairing)
{
    pools_free(&pairing->pools);
    groups_free(&pairing->groups);
}

size_t pairing_find_pool(struct pairing *pairing, const struct profile *source,
                         const struct thread *thread, enum side side, bool is_process)
{
    string_id program = source->processes[thread->process].name;
    const char *name = name_for_pool(source, thread, is_process && pairing->by_process);
    process_index process = pairing->by_process ? thread->process : 0;
    if (process && side == BASE && pairing->renamed[BASE] &&
        program == source->processes[pairing->renamed[BASE]].name) {
        const struct profile *now = pairing->view->source;
        if (thread->name == program || is_process)
            name = profile_text(now, now->processes[pairing->renamed[NOW]].name);
        if (is_same_kind(source, process, source, pairing->renamed[BASE])) {
            source = now;
            process = pairing->renamed[NOW];
        }
    }
    return pools_add(&pairing->pools, groups_add(&pairing->groups, source, process), name);
}
