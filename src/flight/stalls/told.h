/* Tells each stall once, however many searches find it, and follows one that lasts to its end,
 * even when the evidence that made it a stall is no longer held. */
#ifndef WALLPROF_FLIGHT_STALLS_TOLD_H
#define WALLPROF_FLIGHT_STALLS_TOLD_H

#include "analysis/stalls.h"
#include "flight/stalls/alert.h"
#include "flight/stalls/recent.h"

/* Starts as {listener, context}. It has no ids of a profile. */
struct told {
    stall_listener *listener;
    void *context;
    struct told_thread *threads;
    size_t thread_count, thread_capacity;
    struct int_map by_number; /* to the index in `threads` */
    struct lasting_stall *lasting;
};

/* Takes the stalls that the judge has found in `recent`. One that goes on and is not yet `patience`
 * microseconds long is left for a later call, and then this returns true. */
bool told_update(struct told *told, const struct recent *recent, struct time_judge *judge,
                 const struct stall_list *stalls, int64_t patience);
/* Whether a thread of a lasting stall has done something else since then. */
bool told_may_have_ended(const struct told *told, const struct recent *recent);
/* Forgets the stalls that ended before the start of `recent`. */
void told_trim(struct told *told, const struct recent *recent);
void told_free(struct told *told);

#endif
