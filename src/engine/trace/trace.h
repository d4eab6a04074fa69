/* Follows the scheduler through perf events: every switch is timed, stacks are taken as threads
 * leave the CPU and while they run, and no thread is ever stopped. Weights are microseconds. */
#ifndef WALLPROF_ENGINE_TRACE_TRACE_H
#define WALLPROF_ENGINE_TRACE_TRACE_H

#include "engine/engine.h"

extern const struct engine_ops trace_engine;

#endif
