/* Bounds the cost of copying stacks. When switches come too fast, their stacks are taken only in
 * short periods at random times. Unlike taking every Nth switch, that cannot fall into step with
 * the target; and it also holds for future threads, whose sample period could not be changed. */
#ifndef WALLPROF_ENGINE_TRACE_RATE_LIMITER_H
#define WALLPROF_ENGINE_TRACE_RATE_LIMITER_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as {0}. */
struct rate_limiter {
    bool sampling, ever_sampled;
    double rate; /* stacks a second that could be taken, as a moving average */
    int64_t last_time, low_since;
    uint64_t last_count;
    uint64_t random;
};

/* `count` is of all the stacks that there were to take until `now`, taken or not. */
void rate_limiter_observe(struct rate_limiter *limiter, int64_t now, uint64_t count);

/* How long to take stacks, and then how long not to, before the records are next read. */
struct limiter_period {
    int64_t on, off;
};

struct limiter_period rate_limiter_next(struct rate_limiter *limiter);

#endif
