/* Says who ended a wait, in the form of an activity's `waker`. */
#ifndef WALLPROF_ENGINE_TRACE_WAKERS_H
#define WALLPROF_ENGINE_TRACE_WAKERS_H

#include "engine/trace/sampled_thread.h"
#include "engine/trace/stacks.h"

/* Starts as {0}, but for `stacks`. */
struct wakers {
    struct trace_stacks *stacks;
    stack_id interrupt, soft_interrupt;
    struct int_map other_processes; /* by pid */
    struct int_map joined;          /* by a name and a stack */
};

void wakers_free(struct wakers *wakers);

/* For a RECORD_WAKING. `by` is the target's thread that was on the CPU, or NULL. */
struct waker wakers_identify(struct wakers *wakers, const struct perf_record *record,
                             struct sampled_thread *by);

#endif
