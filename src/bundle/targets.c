#include "bundle/targets.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/thread_summary.h"
#include "target/process.h"

bool bundle_target_lives(const struct bundle *self, const struct target *target)
{
    return !self->options.record->config.server && !target->ended &&
           process_lives(target->pid, target->birth);
}

bool bundle_can_reach(const struct bundle *self, const struct target *target, struct step *step)
{
    if (self->options.record->config.server)
        return error_set(&step->detail, "it needs a wallprof on the target's machine");
    return bundle_target_lives(self, target) || error_set(&step->detail, "the target has ended");
}

struct ranked {
    const struct target *target;
    double activity;
};

static double activity_of(const struct profile *profile, pid_t pid)
{
    double activity = 0;
    for (size_t i = 0; profile && i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (thread->run_count && profile->processes[thread->process].pid == pid)
            activity += thread_summarize(profile, thread).active;
    }
    return activity;
}

static int busiest_first(const void *left, const void *right)
{
    const struct ranked *one = left, *other = right;
    if (one->activity != other->activity)
        return one->activity > other->activity ? -1 : 1;
    return one->target->pid - other->target->pid;
}

struct target_list bundle_live_targets(const struct bundle *self)
{
    size_t total = 0, count = 0;
    struct target *const *all = recorder_targets(self->recorder, &total);
    struct ranked *ranked = must_calloc(total, sizeof *ranked);
    for (size_t i = 0; i < total; i++) {
        bool is_first = all[i] == recorder_target(self->recorder);
        if (bundle_target_lives(self, all[i]))
            ranked[count++] = (struct ranked){
                all[i], is_first ? HUGE_VAL : activity_of(self->profile, all[i]->pid)};
    }
    qsort(ranked, count, sizeof *ranked, busiest_first);
    struct target_list list = {0};
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(list.targets, list.count, list.capacity, ranked[i].target);
    free(ranked);
    return list;
}
