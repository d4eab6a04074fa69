#include "flight/stalls/suspects.h"

#include "analysis/stretches.h"
#include "profile/view/runs.h"

static uint64_t sleep_key(const struct activity *activity)
{
    uint64_t flags = activity->wait.flags & ~(uint64_t)WAIT_RENEWED;
    return (uint64_t)activity->stack << 32 | flags << 8 | activity->wait.kind;
}

void suspects_learn(struct suspects *suspects, struct time_judge *judge)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        for (size_t i = thread_run_after(thread, suspects->learnt); i < thread->run_count; i++)
            if (thread->runs[i].activity.state == STATE_SLEEPING)
                *int_map_slot(&suspects->idle, sleep_key(&thread->runs[i].activity)) =
                    time_use_of(judge, thread, &thread->runs[i]) == USE_IDLE;
    }
    suspects->learnt = profile->meta.duration;
}

static bool seems_idle(const struct suspects *suspects, const struct activity *activity)
{
    const uint64_t *idle = activity->state == STATE_SLEEPING
                               ? int_map_find(&suspects->idle, sleep_key(activity))
                               : NULL;
    return idle && *idle;
}

/* Goes back from the thread's last run. */
static bool is_suspect(const struct suspects *suspects, const struct thread *thread,
                       int64_t shortest, int64_t error)
{
    const struct run *last = &thread->runs[thread->run_count - 1];
    if (!state_is_ready(last->activity.state) &&
        last->start + shortest + 2 * error <= suspects->learnt)
        return false;
    int64_t busy_until = run_end(last);
    for (size_t i = thread->run_count; i-- > 0 && busy_until > suspects->learnt;) {
        if (seems_idle(suspects, &thread->runs[i].activity))
            busy_until = thread->runs[i].start;
        else if (busy_until - thread->runs[i].start >= shortest)
            return true;
    }
    return false;
}

bool suspects_exist(const struct suspects *suspects, const struct profile *profile,
                    int64_t shortest)
{
    int64_t error = timing_error(profile);
    for (size_t t = 0; t < profile->thread_count; t++)
        if (profile->threads[t].run_count &&
            is_suspect(suspects, &profile->threads[t], shortest, error))
            return true;
    return false;
}

void suspects_free(struct suspects *suspects)
{
    int_map_free(&suspects->idle);
    suspects->learnt = 0;
}
