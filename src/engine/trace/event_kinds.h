/* The kinds of perf event that the engine uses, and which of them the kernel allows. */
#ifndef WALLPROF_ENGINE_TRACE_EVENT_KINDS_H
#define WALLPROF_ENGINE_TRACE_EVENT_KINDS_H

#include <sys/types.h>

#include "base/error.h"
#include "engine/trace/tracepoints.h"

enum {
    STACK_COPY_SIZE = 32 << 10
};

enum event_kind {
    EVENT_TIMELINE, /* every switch, fork, exit, comm and mmap; no stacks */
    /* Every wake-up on a CPU, with no stack. Not all kernels tell a thread's own events that it is
     * being woken. */
    EVENT_WAKING,
    EVENT_CPU_TASKS,     /* every fork, exit, comm and mmap on a CPU; never disabled */
    EVENT_CPU_SWITCHES,  /* every switch on a CPU, with no stack */
    EVENT_SWITCH,        /* the stack of a thread that leaves the CPU */
    EVENT_KERNEL_SWITCH, /* the same with the kernel's frames, which cost even when dropped */
    EVENT_WAKER,         /* the stack of a thread that wakes another */
    EVENT_CLOCK,         /* the stack of a running thread */
    EVENT_KIND_COUNT,
};

struct perf_features {
    bool has_tracepoints; /* without them, wake-ups and the kind of a sleep are not seen */
    struct tracepoints points;
    /* One clock for each CPU, rather than for each thread on each. That spares the target a timer
     * at each switch, and samples threads that run for less than a period. */
    bool cpu_clocks;
    bool threads_only; /* child processes inherit no events; that takes Linux 5.13 */
    /* Closing a tracepoint's last event takes tens of milliseconds. These idle ones put that off
     * until the recording is over. */
    int placeholders[2];
};

/* Tries the events on this process. Fails, naming what is needed, if they cannot give wall time. */
bool perf_features_check_minimum(struct error *error);

/* Finds out the rest. Fails if `wakers` are wanted and cannot be had; release them even then. */
bool perf_features_probe(struct perf_features *features, bool wakers, bool children,
                         struct error *error);
void perf_features_release(struct perf_features *features);

/* These return a descriptor, or -1 with errno set. */

/* Opens an event, disabled, for one thread and those that it starts (-1: for all), on one CPU. */
int event_open(const struct perf_features *features, enum event_kind kind, pid_t tid, int cpu);
/* An event that only owns a buffer. It is readable whenever `watermark` more bytes are there. */
int event_open_owner(int cpu, size_t watermark);

#endif
