#include "profile/view/summary.h"

#include <stdlib.h>

static string_id innermost_name(const struct profile *profile, stack_id stack)
{
    return profile->frames[profile->stacks[stack].frame].name;
}

static bool same_functions(const struct profile *profile, stack_id a, stack_id b)
{
    while (a != b && a && b && innermost_name(profile, a) == innermost_name(profile, b)) {
        a = profile->stacks[a].parent;
        b = profile->stacks[b].parent;
    }
    return a == b;
}

bool thread_is_idle(const struct profile *profile, const struct thread *thread)
{
    if (!thread->run_count)
        return false;
    stack_id stack = thread->runs[0].activity.stack;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        if (run_state(profile, run) != STATE_SLEEPING || run_found_a_lock(run) ||
            !same_functions(profile, stack, run->activity.stack))
            return false;
    }
    return !stack_waits_for_lock(profile, stack) && !stack_hides_its_wait(profile, stack) &&
           !activity_waits_for_file(profile, &thread->runs[0].activity);
}

/* Weights by stack. */
struct tally {
    struct int_map places; /* its entries are in step with `weights` */
    double *weights;
    size_t count, capacity;
};

static void tally_add(struct tally *tally, stack_id stack, double weight)
{
    uint64_t *place = int_map_slot(&tally->places, stack);
    if (!*place) {
        ARRAY_PUSH(tally->weights, tally->count, tally->capacity, 0);
        *place = tally->count;
    }
    tally->weights[*place - 1] += weight;
}

static void tally_free(struct tally *tally)
{
    int_map_free(&tally->places);
    free(tally->weights);
}

static double weight_on_locks(const struct profile *profile, const struct tally *tally)
{
    double weight = 0;
    for (size_t i = 0; i < tally->count; i++)
        if (stack_waits_for_lock(profile, (stack_id)tally->places.entries[i].key))
            weight += tally->weights[i];
    return weight;
}

static double weight_at_rest(const struct profile *profile, const struct tally *tally)
{
    if (!tally->count)
        return 0;
    size_t commonest = 0;
    for (size_t i = 1; i < tally->count; i++)
        if (tally->weights[i] > tally->weights[commonest])
            commonest = i;
    stack_id stack = (stack_id)tally->places.entries[commonest].key;
    return stack_waits_for_lock(profile, stack) ? 0 : tally->weights[commonest];
}

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = {0};
    struct tally sleeping = {0}, unknown = {0};
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        enum thread_state state = run_state(profile, run);
        summary.weight += run->weight;
        summary.states[state] += run->weight;
        if ((state == STATE_SLEEPING && !run_found_a_lock(run)) || state == STATE_UNKNOWN)
            tally_add(state == STATE_SLEEPING ? &sleeping : &unknown, run->activity.stack,
                      run->weight);
        else
            summary.active += run->weight;
    }
    summary.active += weight_on_locks(profile, &sleeping);
    summary.active += summary.states[STATE_UNKNOWN] - weight_at_rest(profile, &unknown);
    tally_free(&sleeping);
    tally_free(&unknown);
    return summary;
}
