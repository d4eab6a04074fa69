/* Waits for a child process, and for a thread's end. */
#ifndef WALLPROF_COLLECT_CHILD_WAITS_H
#define WALLPROF_COLLECT_CHILD_WAITS_H

#include "collect/sleeper.h"
#include "collect/wait_calls.h"

/* For a sleeper in a call that is ON_CHILD: sets the kind, and the peer if that is known. Returns
 * whether the peer can change while it sleeps. */
bool wait_on_child(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait);

/* For a sleeper on a futex: sets the kind and the peer if it is joining a thread. */
void wait_on_thread(const struct sleeper *sleeper, struct wait *wait);

#endif
