/* Waits for a flock, a POSIX lock or an OFD lock. */
#ifndef WALLPROF_COLLECT_FILE_LOCK_WAITS_H
#define WALLPROF_COLLECT_FILE_LOCK_WAITS_H

#include "collect/sleeper.h"
#include "collect/wait_calls.h"

/* For a sleeper in a call that is ON_FILE_LOCK. If it asks for a lock, this fills `wait`, and
 * `request`, whose `since` must be set. */
void wait_on_file_lock(const struct sleeper *sleeper, const struct wait_call *call,
                       struct lock_request *request, struct wait *wait);

/* Brings the peer of such a wait up to date, by evidence no older than `max_age`. */
void wait_update_file_lock(struct collector *collector, const struct lock_request *request,
                           int64_t max_age, struct wait *wait);

#endif
