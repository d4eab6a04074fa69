/* Keeps the cost of copying stacks within bounds. When switches come too fast, their stacks are
 * taken only in short windows at random times. Unlike every Nth switch, that cannot fall into step
 * with the target; and it holds for threads yet to be born, whose period could not be changed. */
#ifndef WALLPROF_ENGINE_TRACE_RATE_LIMITER_H
#define WALLPROF_ENGINE_TRACE_RATE_LIMITER_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as {0}. */
struct pacer {
    bool sampling, ever_sampled;
    double rate; /* of stacks on offer, a second, of late */
    int64_t last_time, calm_since;
    uint64_t last_count;
    uint64_t random;
};

/* `count` is of all the stacks that there were to take until `now`, taken or not. */
void pacer_observe(struct pacer *pacer, int64_t now, uint64_t count);

/* How long to take stacks, and then how long not to, before the records are next read. */
struct cycle {
    int64_t open, closed;
};

struct cycle pacer_next(struct pacer *pacer);

#endif
