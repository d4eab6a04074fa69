#include "engine/native/backlog.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    MOST_RUNS = 4096,
    FEW_MISSES = 3
};

void backlog_add_missed(struct backlog *backlog, const struct run *run)
{
    ARRAY_PUSH(backlog->runs, backlog->count, backlog->capacity, *run);
}

void backlog_resolve(struct backlog *backlog, struct collector *collector, size_t thread,
                     const struct activity *running)
{
    for (size_t i = 0; i < backlog->count; i++) {
        struct run *run = &backlog->runs[i];
        if (running && run->activity.state == STATE_RUNNING)
            run->activity = *running;
        collector_add(collector, (struct sample){thread, *run});
    }
    free(backlog->runs);
    *backlog = (struct backlog){0};
}

double backlog_flush(struct backlog *backlog, struct collector *collector, size_t thread)
{
    double missed = 0;
    for (size_t i = 0; i < backlog->count; i++)
        if (backlog->runs[i].activity.state == STATE_RUNNING)
            missed += backlog->runs[i].weight;
    if (missed <= FEW_MISSES) {
        backlog_resolve(backlog, collector, thread, NULL);
        return 0;
    }
    struct activity unsampled = {.stack = collector_named_stack(collector, FRAME_NAME_UNSAMPLED),
                                 .state = STATE_RUNNING};
    backlog_resolve(backlog, collector, thread, &unsampled);
    return missed;
}

double backlog_add(struct backlog *backlog, struct collector *collector, size_t thread,
                   const struct run *run)
{
    if (run->activity.state == STATE_RUNNING)
        backlog_resolve(backlog, collector, thread, &run->activity);
    if (backlog->count == 0) {
        collector_add(collector, (struct sample){thread, *run});
        return 0;
    }
    ARRAY_PUSH(backlog->runs, backlog->count, backlog->capacity, *run);
    bool overdue = run->start - backlog->runs[0].start > SECOND / MICROSECOND;
    return overdue || backlog->count >= MOST_RUNS ? backlog_flush(backlog, collector, thread) : 0;
}
