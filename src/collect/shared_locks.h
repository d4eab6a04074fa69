/* Locks in memory that several targets share. Each may map it at an address of its own. */
#ifndef WALLPROF_COLLECT_SHARED_LOCKS_H
#define WALLPROF_COLLECT_SHARED_LOCKS_H

#include "collect/collector.h"

/* For what lock_find() has found in `waiter`. If it is such a lock, this sets the object and the
 * flag of `wait`, and looks for its holder in the other targets. */
bool shared_lock_describe(struct collector *collector, struct target *waiter,
                          const struct lock_reading *lock, struct wait *wait);

/* In a compaction, after the waits. */
void shared_locks_renumber(struct collector *collector, struct renumbering *renumbering);

#endif
