/* The trace engine's state, for the files that implement its operations. */
#ifndef WALLPROF_ENGINE_TRACE_STATE_H
#define WALLPROF_ENGINE_TRACE_STATE_H

#include "engine/trace/duty_cycle.h"
#include "engine/trace/rate_limiter.h"

struct trace_engine {
    struct engine engine;
    const struct engine_config *config;
    struct collector *collector;
    struct perf_features features;
    struct perf_events events;
    struct thread_table table;
    struct rate_limiter limiter;
    struct duty_cycle duty;

    bool tracing;
    int64_t horizon; /* the records up to here have been read */
    struct limiter_period period;
    bool taking_stacks;
    int64_t next_step, next_on;
    bool must_reopen;
    int64_t unshared_at;

    uint64_t lost;
    int64_t lost_time, suspended;
    /* As they were at the last flush. */
    uint64_t flushed_lost;
    int64_t flushed_off;
};

#endif
