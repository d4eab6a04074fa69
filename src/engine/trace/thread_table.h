/* The target's threads: passes each record to the one that it concerns. */
#ifndef WALLPROF_ENGINE_TRACE_THREAD_TABLE_H
#define WALLPROF_ENGINE_TRACE_THREAD_TABLE_H

#include "base/clock.h"
#include "engine/trace/wakers.h"

/* The cost of tracing a wait is a noticeable part of one that is shorter. */
#define BRIEF_WAIT (100 * MICROSECOND)

struct crew {
    struct collector *collector;
    struct target *target;
    struct books books; /* its owner sets these up, before the first survey */
    struct stacks stacks;
    struct wakers wakers;
    bool wants_wakers;

    struct track **tracks;
    size_t count, capacity;
    struct int_map by_tid;
    bool in_first_namespace;
    struct int_map inner_tids; /* else: ours, by the ids that tracepoints use */

    int64_t lit_from, lit_until; /* the records of threads that blink count only in between */
    uint64_t switches, switch_stacks, wakings;
    uint64_t brief_waits; /* under BRIEF_WAIT */
};

void crew_init(struct crew *crew, struct collector *collector, struct target *target,
               bool wants_wakers);
void crew_free(struct crew *crew);

/* Takes on the threads that /proc lists, and drops all others, as of `time`. */
void crew_survey(struct crew *crew, int64_t time);
/* Sets `shares_events` for all. */
void crew_set_sharing(struct crew *crew, bool shares);
/* NULL if there is no such thread. */
struct track *crew_find(const struct crew *crew, pid_t tid);
void crew_handle(struct crew *crew, const struct record *record);

/* Both follow a pass over the records up to `horizon`. The second reads the stacks that sleeping
 * threads lack: of long waits all, of others as many as a moment allows. */
void crew_advance(struct crew *crew, int64_t horizon);
void crew_peek(struct crew *crew, int64_t horizon, bool kernel_frames);

/* The same for one thread, at once. */
void crew_peek_at(struct crew *crew, struct track *track, bool kernel_frames);

/* Books all time until `from`, and forgets what the threads were doing. The time from then until
 * `to` is booked under a frame called `reason`, or left out if that is NULL. */
void crew_interrupt(struct crew *crew, int64_t from, int64_t to, const char *reason);

#endif
