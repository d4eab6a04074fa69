#include "profile/late_stacks.h"

#include <string.h>

static bool is_unsampled(const struct profile *profile, stack_id stack)
{
    frame_id frame = profile->stacks[stack].frame;
    return stack && !profile->stacks[stack].parent &&
           strcmp(profile_text(profile, profile->frames[frame].name), FRAME_NAME_UNSAMPLED) == 0;
}

bool run_awaits_stack(const struct profile *profile, const struct run *run)
{
    return profile->unit == UNIT_SAMPLES && run->activity.state == STATE_RUNNABLE &&
           is_unsampled(profile, run->activity.stack);
}

void add_run_with_late_stack(struct profile *profile, size_t index, const struct run *run)
{
    struct thread *thread = &profile->threads[index];
    const struct run *last = thread->run_count ? &thread->runs[thread->run_count - 1] : NULL;
    if (last && profile->traits & HAS_TIMES && last->start + last->duration == run->start &&
        state_is_ready(run->activity.state) && run_awaits_stack(profile, last)) {
        struct run wait = *last;
        wait.activity.stack = run->activity.stack;
        wait.activity.syscall = run->activity.syscall;
        thread->run_count--;
        profile_add_run(profile, index, &wait);
    }
    profile_add_run(profile, index, run);
}
