/* Finds, as the slices of a recording come, the stalls that --stalls would report. */
#ifndef WALLPROF_FLIGHT_STALLS_STALL_WATCH_H
#define WALLPROF_FLIGHT_STALLS_STALL_WATCH_H

#include "flight/stalls/alert.h"
#include "profile/profile.h"
#include "profile/view/options.h"

struct stall_watch;

/* `shortest` is in seconds. `span` is what a file holds, from incidents_span(). The options must
 * outlive it, and have passed view_check_options(). */
NEVER_NULL struct stall_watch *stall_watch_new(double shortest, int64_t span,
                                               const struct view_options *options,
                                               stall_listener *listener, void *context);
/* Accepts NULL. */
void stall_watch_free(struct stall_watch *watch);

/* The slice is named, and follows the last. After the one that `is_last`, nothing is untold. */
void stall_watch_add(struct stall_watch *watch, const struct profile *slice, bool is_last);

#endif
