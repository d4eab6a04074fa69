/* The perf events that the engine uses, and which of them the kernel allows. */
#ifndef WALLPROF_ENGINE_TRACE_SOURCES_H
#define WALLPROF_ENGINE_TRACE_SOURCES_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "engine/trace/tracepoints.h"

enum {
    STACK_COPY_SIZE = 32 << 10
};

enum source {
    SOURCE_TIMELINE, /* every switch, birth, end, name and library; no stacks */
    /* Every wake-up on a CPU, with no stack. Not all kernels tell a thread's own events that it is
     * being woken. */
    SOURCE_WAKING,
    SOURCE_CHANGES,     /* the births, ends, names and libraries on a CPU: these never blink */
    SOURCE_TURNS,       /* every switch on a CPU, with no stack */
    SOURCE_SWITCH,      /* the stack of a thread that leaves the CPU */
    SOURCE_DEEP_SWITCH, /* the same with the kernel's frames, which cost even when dropped */
    SOURCE_WAKER,       /* the stack of a thread that wakes another */
    SOURCE_CLOCK,       /* the stack of a running thread */
    SOURCE_COUNT,
};

struct abilities {
    bool has_tracepoints; /* without them, wake-ups and the kind of a sleep are not seen */
    struct tracepoints points;
    /* One clock for each CPU, rather than for each thread on each. That spares the target a timer
     * at each switch, and meets threads that run for less than a period. */
    bool cpu_clocks;
    bool threads_only; /* events can be kept from child processes: Linux 5.13 */
    /* Closing a tracepoint's last event takes tens of milliseconds. These idle ones put that off
     * until the recording is over. */
    int anchors[2];
};

/* Tries the events on this process. Fails, naming what is needed, if they cannot give wall time. */
bool abilities_suffice(struct error *error);

/* Finds out the rest. Fails if `wakers` are wanted and cannot be had; release them even then. */
bool abilities_probe(struct abilities *abilities, bool wakers, struct error *error);
void abilities_release(struct abilities *abilities);

/* These return a descriptor, or -1 with errno set. */

/* Opens a source, disabled, for one thread and its offspring (-1: for all), on one CPU. */
int event_open(const struct abilities *abilities, enum source source, pid_t tid, int cpu);
/* An event that only owns a buffer. It is readable whenever `watermark` more bytes are there. */
int event_open_owner(int cpu, size_t watermark);

#endif
