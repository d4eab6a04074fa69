#include "profile/view/idle.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/selection.h"
#include "profile/view/summary.h"

/* The same in any profile for the same functions. */
static uint64_t key_of(const struct profile *profile, stack_id stack)
{
    uint64_t key = 0;
    for (; stack; stack = profile->stacks[stack].parent) {
        const char *name =
            profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
        key = hash_mix(key, hash_bytes(name, strlen(name)));
    }
    return key;
}

bool idle_hides(const struct lifetimes *lifetimes, const struct thread *thread,
                const struct thread *in_range, const struct int_map *shown_waits)
{
    const struct profile *profile = lifetimes->profile;
    return thread_is_idle(profile, in_range) && !thread_is_transient(lifetimes, thread) &&
           !int_map_find(shown_waits, key_of(profile, in_range->runs[0].activity.stack));
}

void idle_note_shown_waits(struct int_map *waits, const struct profile *profile,
                           const struct view_options *options)
{
    struct lifetimes lifetimes;
    struct thread in_range = {0};
    bool *noted = must_calloc(profile->stack_count, sizeof *noted);
    lifetimes_open(&lifetimes, profile);
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        if (!thread_filter_accepts(&options->threads, profile_text(profile, thread->name)))
            continue;
        select_runs(options, profile->unit, thread, &in_range);
        if (idle_hides(&lifetimes, thread, &in_range, &(struct int_map){0}))
            continue;
        for (size_t i = 0; i < in_range.run_count; i++) {
            stack_id stack = in_range.runs[i].activity.stack;
            if (noted[stack] || run_state(profile, &in_range.runs[i]) != STATE_SLEEPING)
                continue;
            noted[stack] = true;
            *int_map_slot(waits, key_of(profile, stack)) = 1;
        }
    }
    lifetimes_close(&lifetimes);
    free(in_range.runs);
    free(noted);
}
