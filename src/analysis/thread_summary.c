#include "analysis/thread_summary.h"

#include <math.h>
#include <stdlib.h>

#include "profile/view/pools.h"

/* Of the runs without a state: the weight in the commonest stack, unless it waits for a lock. */
static double idle_weight(const struct profile *profile, const struct thread *thread)
{
    struct int_map slots = {0}; /* from a stack to its index in `weights`, counting from 1 */
    double *weights = must_calloc(thread->run_count + 1, sizeof *weights);
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        if (run_state(profile, run) != STATE_UNKNOWN)
            continue;
        uint64_t *slot = int_map_slot(&slots, run->activity.stack);
        *slot = *slot ? *slot : slots.count;
        weights[*slot] += run->weight;
    }
    size_t most = 0;
    for (size_t i = 1; i <= slots.count; i++)
        most = weights[i] > weights[most] ? i : most;
    stack_id stack = most ? (stack_id)slots.entries[most - 1].key : 0;
    double weight = stack_waits_for_lock(profile, stack) ? 0 : weights[most];
    int_map_free(&slots);
    free(weights);
    return weight;
}

/* `cache` has, for each stack that was tested, 1 + the answer. */
static bool sleeps_on_lock(const struct profile *profile, stack_id stack, struct int_map *cache)
{
    uint64_t *answer = int_map_slot(cache, stack);
    if (!*answer)
        *answer = 1 + stack_waits_for_lock(profile, stack);
    return *answer > 1;
}

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = {0};
    struct int_map cache = {0};
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        enum thread_state state = run_state(profile, run);
        summary.weight += run->weight;
        summary.states[state] += run->weight;
        if (state != STATE_SLEEPING || run_found_a_lock(run) ||
            sleeps_on_lock(profile, run->activity.stack, &cache))
            summary.active += run->weight;
    }
    if (summary.states[STATE_UNKNOWN] > 0)
        summary.active -= idle_weight(profile, thread);
    int_map_free(&cache);
    return summary;
}

/* Waiting for a lock puts a thread ahead of the idle ones, but not of those that work: some
 * programs park their spare threads on a mutex. */
static double activity_of(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = thread_summarize(profile, thread);
    if (summary.states[STATE_UNKNOWN] > 0)
        return summary.active;
    double awake = summary.weight - summary.states[STATE_SLEEPING];
    return awake + (summary.active - awake) / 100;
}

/* A pool ranks no higher than its most active member. Otherwise threads that idle in different
 * stacks would pass for one that moves, and a large pool would outweigh a thread that is busy. */
double *thread_ranks(const struct view *view)
{
    const struct profile *source = view->source, *shown = view->profile;
    double *busiest = must_calloc(source->thread_count + 1, sizeof *busiest);
    struct int_map pool_by_number = {0};
    struct pools pools;
    pools_init(&pools);
    for (size_t i = 0; view->options.group && i < source->thread_count; i++) {
        const struct thread *thread = &source->threads[i];
        const char *name = profile_text(source, thread->name);
        if (!thread_filter_accepts(&view->options.threads, name))
            continue;
        size_t pool = *int_map_slot(&pool_by_number, thread->number) = pools_add(&pools, name);
        busiest[pool] = fmax(busiest[pool], activity_of(source, thread));
    }
    double *ranks = must_calloc(shown->thread_count + 1, sizeof *ranks);
    for (size_t i = 0; i < shown->thread_count; i++) {
        const uint64_t *pool = int_map_find(&pool_by_number, shown->threads[i].number);
        ranks[i] = activity_of(shown, &shown->threads[i]);
        if (pool && shown->threads[i].members > 1)
            ranks[i] = fmin(ranks[i], busiest[*pool]);
    }
    pools_free(&pools);
    int_map_free(&pool_by_number);
    free(busiest);
    return ranks;
}

uint64_t sampled_thread_count(const struct profile *profile)
{
    uint64_t count = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        count += profile->threads[i].run_count ? profile->threads[i].members : 0;
    return count;
}
