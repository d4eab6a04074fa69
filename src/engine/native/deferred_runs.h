/* Runs that are held back from the collector, because one of them still lacks its stack.
 *
 * A thread that is seen running may be asleep before its registers arrive. Counting that round as
 * sleep would hide all short bursts of work, so it gets the thread's next running stack. */
#ifndef WALLPROF_ENGINE_NATIVE_DEFERRED_RUNS_H
#define WALLPROF_ENGINE_NATIVE_DEFERRED_RUNS_H

#include "collect/stacks.h"

/* Starts as {0}. The runs in STATE_RUNNING are the missed ones: they lack a stack. */
struct deferred_runs {
    struct run *runs;
    size_t count, capacity;
};

/* Adds a missed run, which for now has the stack of the wait that followed it. */
void deferred_runs_add_missed(struct deferred_runs *deferred, const struct run *run);

/* Adds any other run. A running one gives its stack to the missed ones; if none comes within a
 * second, they are flushed. `thread` is the collector's index. Returns as deferred_runs_flush(). */
double deferred_runs_add(struct deferred_runs *deferred, struct collector *collector, size_t thread,
                         const struct run *run);

/* Gives the missed runs the activity `running`, and hands all runs to the collector. */
void deferred_runs_resolve(struct deferred_runs *deferred, struct collector *collector,
                           size_t thread, const struct activity *running);

/* Hands all runs to the collector when no running stack has come. A few missed samples keep the
 * stack of the wait that followed them. More would distort the profile, so they become
 * FRAME_NAME_UNSAMPLED, and their weight is returned. */
double deferred_runs_flush(struct deferred_runs *deferred, struct collector *collector,
                           size_t thread);

#endif
