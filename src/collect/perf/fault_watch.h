/* Finds the file of a page fault in which a thread sleeps. /proc has no address for a fault, but a
 * perf event gives it once the fault is over. So its samples get their object afterwards. */
#ifndef WALLPROF_COLLECT_PERF_FAULT_WATCH_H
#define WALLPROF_COLLECT_PERF_FAULT_WATCH_H

#include "collect/perf/ring.h"
#include "collect/sleeper.h"

/* For one thread. Starts as {0}. */
struct fault_watch {
    struct ring ring; /* of major faults; minor ones go there too */
    int minor_fd;
    bool refused;
    bool armed; /* the caller clears it if the thread may have run before it was armed */
    uint64_t pc;
    int64_t armed_at;
    int64_t since; /* the start of the fault's samples, in microseconds of the profile */
};

/* For a sleeper in a page fault. It does nothing without the right to use perf events. */
void fault_watch_arm(struct fault_watch *watch, const struct sleeper *sleeper, int64_t since);

/* For the same thread, once it has run: the file of that fault, or 0. It is given only once. */
frame_id fault_watch_take(struct fault_watch *watch, const struct sleeper *thread);

/* Leaves it as {0}. */
void fault_watch_close(struct fault_watch *watch, struct collector *collector);

#endif
