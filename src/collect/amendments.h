/* For engines: changes to a thread's last runs, by what has been learnt since they were added. */
#ifndef WALLPROF_COLLECT_AMENDMENTS_H
#define WALLPROF_COLLECT_AMENDMENTS_H

#include "collect/collector.h"

/* The thread's last run, or NULL. Valid until the next sample. */
const struct run *collector_last_run(const struct collector *collector, size_t thread);
/* Removes that run, so that the engine can add a better account of its time. */
void collector_retract_last_run(struct collector *collector, size_t thread);
/* Gives a waker to the few runs of the wait that began at `since`, in microseconds of the profile.
 */
void collector_amend_waker(struct collector *collector, size_t thread, int64_t since,
                           stack_id waker);
/* Likewise gives an object to those of a page fault. */
void collector_amend_fault(struct collector *collector, size_t thread, int64_t since,
                           frame_id object);
/* Notes that a thread has woken from a wait with a peer, `after` microseconds of the profile. */
void collector_note_waking(struct collector *collector, size_t thread, int64_t after);

#endif
