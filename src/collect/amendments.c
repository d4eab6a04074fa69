#include "collect/amendments.h"

#include <math.h>

const struct run *collector_last_run(const struct collector *collector, size_t thread)
{
    const struct thread *recorded = &collector->profile->threads[thread];
    return recorded->run_count ? &recorded->runs[recorded->run_count - 1] : NULL;
}

void collector_retract_last_run(struct collector *collector, size_t thread)
{
    collector->profile->threads[thread].run_count--;
}

void collector_amend_waker(struct collector *collector, size_t thread, int64_t since,
                           stack_id waker)
{
    struct thread *recorded = &collector->profile->threads[thread];
    for (size_t i = recorded->run_count; i-- > 0 && recorded->runs[i].start >= since;)
        recorded->runs[i].activity.waker = waker;
}

/* Takes from `run` its samples before `time`, but never all. */
static struct run take_before(struct run *run, int64_t time)
{
    struct run earlier = *run;
    double share = fmax(0, (double)(time - run->start) / (double)run->duration);
    earlier.weight = fmin(round(run->weight * share), run->weight - 1);
    earlier.duration = earlier.weight > 0 ? time - run->start : 0;
    run->start += earlier.duration;
    run->duration -= earlier.duration;
    run->weight -= earlier.weight;
    return earlier;
}

/* Adds the runs again, since the first may need to be split, and may then join the one before. */
void collector_amend_fault(struct collector *collector, size_t thread, int64_t since,
                           frame_id object)
{
    struct run runs[OPEN_RUNS];
    size_t count = 0;
    for (const struct run *last; count < OPEN_RUNS &&
                                 (last = collector_last_run(collector, thread)) &&
                                 last->start + last->duration > since;) {
        runs[count++] = *last;
        collector_retract_last_run(collector, thread);
    }
    while (count > 0) {
        struct run *run = &runs[--count];
        if (run->activity.wait.kind == WAIT_PAGE_FAULT && !run->activity.wait.object) {
            struct run earlier = take_before(run, since);
            profile_add_run(collector->profile, thread, &earlier);
            run->activity.wait.object = object;
        }
        profile_add_run(collector->profile, thread, run);
    }
}

void collector_note_waking(struct collector *collector, size_t thread, int64_t after)
{
    collector->profile->threads[thread].woke_after = after;
}
