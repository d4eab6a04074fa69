#include "profile/view/summary.h"

#include <math.h>
#include <stdlib.h>

#include "profile/view/pools.h"

struct stack_weights {
    struct int_map slots; /* its entries are in step with `weights` */
    double *weights;
    size_t count, capacity;
};

static void stack_weights_add(struct stack_weights *by_stack, stack_id stack, double weight)
{
    uint64_t *slot = int_map_slot(&by_stack->slots, stack);
    if (!*slot) {
        ARRAY_PUSH(by_stack->weights, by_stack->count, by_stack->capacity, 0);
        *slot = by_stack->count;
    }
    by_stack->weights[*slot - 1] += weight;
}

static void stack_weights_free(struct stack_weights *by_stack)
{
    int_map_free(&by_stack->slots);
    free(by_stack->weights);
}

static double weight_on_locks(const struct profile *profile, const struct stack_weights *by_stack)
{
    double weight = 0;
    for (size_t i = 0; i < by_stack->count; i++)
        if (stack_waits_for_lock(profile, (stack_id)by_stack->slots.entries[i].key))
            weight += by_stack->weights[i];
    return weight;
}

static double idle_weight(const struct profile *profile, const struct stack_weights *by_stack)
{
    if (!by_stack->count)
        return 0;
    size_t commonest = 0;
    for (size_t i = 1; i < by_stack->count; i++)
        if (by_stack->weights[i] > by_stack->weights[commonest])
            commonest = i;
    stack_id stack = (stack_id)by_stack->slots.entries[commonest].key;
    return stack_waits_for_lock(profile, stack) ? 0 : by_stack->weights[commonest];
}

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = {0};
    struct stack_weights sleeping = {0}, unknown = {0};
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        enum thread_state state = run_state(profile, run);
        summary.weight += run->weight;
        summary.states[state] += run->weight;
        if ((state == STATE_SLEEPING && !run_found_a_lock(run)) || state == STATE_UNKNOWN)
            stack_weights_add(state == STATE_SLEEPING ? &sleeping : &unknown, run->activity.stack,
                              run->weight);
        else
            summary.active += run->weight;
    }
    summary.active += weight_on_locks(profile, &sleeping);
    summary.active += summary.states[STATE_UNKNOWN] - idle_weight(profile, &unknown);
    stack_weights_free(&sleeping);
    stack_weights_free(&unknown);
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
