#include "engine/native/deferred_runs.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    MAX_RUNS = 4096,
    MAX_MISSES_AS_WAIT = 3
};

void deferred_runs_add_missed(struct deferred_runs *deferred, const struct run *run)
{
    ARRAY_PUSH(deferred->runs, deferred->count, deferred->capacity, *run);
}

void deferred_runs_resolve(struct deferred_runs *deferred, struct collector *collector,
                           size_t thread, const struct activity *running)
{
    for (size_t i = 0; i < deferred->count; i++) {
        struct run *run = &deferred->runs[i];
        if (running && run->activity.state == STATE_RUNNING)
            run->activity = *running;
        collector_add(collector, (struct sample){thread, *run});
    }
    free(deferred->runs);
    *deferred = (struct deferred_runs){0};
}

double deferred_runs_flush(struct deferred_runs *deferred, struct collector *collector,
                           size_t thread)
{
    double missed = 0;
    for (size_t i = 0; i < deferred->count; i++)
        if (deferred->runs[i].activity.state == STATE_RUNNING)
            missed += deferred->runs[i].weight;
    if (missed <= MAX_MISSES_AS_WAIT) {
        deferred_runs_resolve(deferred, collector, thread, NULL);
        return 0;
    }
    struct activity unsampled = {.stack = collector_named_stack(collector, FRAME_NAME_UNSAMPLED),
                                 .state = STATE_RUNNING};
    deferred_runs_resolve(deferred, collector, thread, &unsampled);
    return missed;
}

double deferred_runs_add(struct deferred_runs *deferred, struct collector *collector, size_t thread,
                         const struct run *run)
{
    if (run->activity.state == STATE_RUNNING)
        deferred_runs_resolve(deferred, collector, thread, &run->activity);
    if (deferred->count == 0) {
        collector_add(collector, (struct sample){thread, *run});
        return 0;
    }
    ARRAY_PUSH(deferred->runs, deferred->count, deferred->capacity, *run);
    bool overdue = run->start - deferred->runs[0].start > SECOND / MICROSECOND;
    return overdue || deferred->count >= MAX_RUNS ? deferred_runs_flush(deferred, collector, thread)
                                                  : 0;
}
