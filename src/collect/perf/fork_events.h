/* Every fork on the machine, from perf. /proc cannot say whose child an orphan was; these can. They
 * cost a context switch nothing. */
#ifndef WALLPROF_COLLECT_PERF_FORK_EVENTS_H
#define WALLPROF_COLLECT_PERF_FORK_EVENTS_H

#include "collect/perf/ring.h"

struct fork_event {
    int64_t time;
    pid_t parent, child;
};

/* Starts as {0}, which has no events. */
struct fork_events {
    struct ring *rings;
    size_t ring_count, ring_capacity;
    struct fork_event *forks; /* of the last read, in order of time */
    size_t count, capacity;
};

/* Without the right to watch whole CPUs, there are still none. */
void fork_events_open(struct fork_events *events);
void fork_events_close(struct fork_events *events);

/* Replaces `forks` with the new ones. Returns false if some were lost. */
bool fork_events_read(struct fork_events *events);

#endif
