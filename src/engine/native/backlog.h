/* A thread's runs that are not in the profile yet, because one of them lacks its stack.
 *
 * A thread that is seen running may be asleep before its registers can be had. Counting that round
 * as sleep would hide all short runs, so the stack of its next run stands in. */
#ifndef WALLPROF_ENGINE_NATIVE_BACKLOG_H
#define WALLPROF_ENGINE_NATIVE_BACKLOG_H

#include "collect/stacks.h"

/* Starts as {0}. Those of its runs that are STATE_RUNNING are the ones that lack a stack. */
struct backlog {
    struct run *runs;
    size_t count, capacity;
};

/* Adds such a run, with the stack of the wait that followed it. */
void backlog_add_missed(struct backlog *backlog, const struct run *run);

/* Adds any other run. A running one gives the missed ones its stack. Without one for a second, they
 * are flushed. `thread` is the index in the profile. Returns the weight that was left unsampled. */
double backlog_add(struct backlog *backlog, struct collector *collector, size_t thread,
                   const struct run *run);

/* Gives the missed runs the stack of `running`, and moves all to the profile. */
void backlog_resolve(struct backlog *backlog, struct collector *collector, size_t thread,
                     const struct activity *running);

/* Moves all to the profile without such a stack. A few keep that of the wait that they were about
 * to enter; more would make a false picture, and are FRAME_NAME_UNSAMPLED. Returns their weight. */
double backlog_flush(struct backlog *backlog, struct collector *collector, size_t thread);

#endif
