/* Tells without a system call whether a thread has had a CPU. The kernel appends a record to a
 * mapped ring whenever the thread gets or leaves one. That costs the thread under a microsecond, so
 * it suits those that sleep through most rounds. */
#ifndef WALLPROF_ENGINE_NATIVE_SWITCH_WATCH_H
#define WALLPROF_ENGINE_NATIVE_SWITCH_WATCH_H

#include <stddef.h>

#include "collect/perf/ring.h"

/* Starts as {0}, which is closed. It holds no descriptor. */
struct switch_watch {
    const struct perf_event_mmap_page *control;
    uint64_t mark; /* the position at which the thread was last known to be off its CPU */
};

/* The locked memory of one, in bytes. */
size_t switch_watch_size(void);

/* False if the kernel refuses. The new watch is marked, so close it unless the thread then turns
 * out to have been asleep all the while. */
bool switch_watch_open(struct switch_watch *watch, pid_t tid);
/* Accepts one that is closed. */
void switch_watch_close(struct switch_watch *watch);

/* Marks the present moment, if the thread is known to be off its CPU. Accepts one that is closed.
 */
void switch_watch_mark(struct switch_watch *watch);

static inline uint64_t switch_watch_position(const struct switch_watch *watch)
{
    return __atomic_load_n(&watch->control->data_head, __ATOMIC_ACQUIRE);
}

/* Accepts one that is closed, or has been. */
static inline void switch_watch_prefetch(const struct switch_watch *watch)
{
    __builtin_prefetch((const void *)((uintptr_t)watch->control +
                                      offsetof(struct perf_event_mmap_page, data_head)));
}

/* True only if the thread has had no CPU since the last call of switch_watch_mark(). */
static inline bool switch_watch_is_quiet(const struct switch_watch *watch)
{
    return watch->control && switch_watch_position(watch) == watch->mark;
}

#endif
