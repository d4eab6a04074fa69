#include "profile/view/idle.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/filter.h"
#include "profile/view/runs.h"

/* Strings are interned, so equal names have equal addresses. */
static bool same_functions(const struct profile *profile, stack_id a, stack_id b)
{
    while (a != b && a && b && stack_name(profile, a) == stack_name(profile, b)) {
        a = profile->stacks[a].parent;
        b = profile->stacks[b].parent;
    }
    return a == b;
}

/* Where waits were not recorded, a move from one sleep to another is the only sign of work. */
static bool is_idle(struct time_judge *judge, const struct thread *thread,
                    const struct thread *in_range)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    for (size_t i = 0; i < in_range->run_count; i++) {
        const struct run *run = &in_range->runs[i];
        if (run_state(profile, run) != STATE_SLEEPING ||
            time_use_of(judge, thread, run) != USE_IDLE ||
            (!(profile->traits & HAS_WAITS) &&
             !same_functions(profile, in_range->runs[0].activity.stack, run->activity.stack)))
            return false;
    }
    return in_range->run_count > 0;
}

/* A hash of the function names, and so the same in both profiles of a comparison. */
static uint64_t stack_hash(const struct profile *profile, stack_id stack)
{
    uint64_t key = 0;
    for (; stack; stack = profile->stacks[stack].parent) {
        const char *name = stack_name(profile, stack);
        key = hash_mix(key, hash_bytes(name, strlen(name)));
    }
    return key;
}

bool idle_hides(struct time_judge *judge, const struct thread *thread,
                const struct thread *in_range, const struct int_map *shown_sleeps)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    return is_idle(judge, thread, in_range) && !time_judge_finds_holder(judge, thread) &&
           !thread_is_transient(profile, time_judge_lifetimes(judge), thread) &&
           !(shown_sleeps &&
             int_map_find(shown_sleeps, stack_hash(profile, in_range->runs[0].activity.stack)));
}

void idle_add_shown_sleeps(struct int_map *sleeps, const struct profile *profile,
                           const struct view_options *options)
{
    struct time_judge *judge = time_judge_new(profile);
    bool *accepted = filter_threads(options, profile);
    struct thread in_range = {0};
    bool *added = must_calloc(profile->stack_count, sizeof *added);
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        if (!accepted[t])
            continue;
        filter_runs(options, profile->unit, thread, &in_range);
        if (idle_hides(judge, thread, &in_range, NULL))
            continue;
        for (size_t i = 0; i < in_range.run_count; i++) {
            stack_id stack = in_range.runs[i].activity.stack;
            if (added[stack] || run_state(profile, &in_range.runs[i]) != STATE_SLEEPING)
                continue;
            added[stack] = true;
            *int_map_slot(sleeps, stack_hash(profile, stack)) = 1;
        }
    }
    time_judge_free(judge);
    free(in_range.runs);
    free(added);
    free(accepted);
}

uint64_t idle_count(const struct profile *profile, const struct view_options *options)
{
    struct time_judge *judge = time_judge_new(profile);
    bool *accepted = filter_threads(options, profile);
    uint64_t count = 0;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (accepted[i] && idle_hides(judge, thread, thread, NULL))
            count += thread->members;
    }
    free(accepted);
    time_judge_free(judge);
    return count;
}
