/* Finds, as the slices of a recording come, the stalls that --stalls would report. */
#ifndef WALLPROF_FLIGHT_STALLS_STALL_WATCH_H
#define WALLPROF_FLIGHT_STALLS_STALL_WATCH_H

#include "profile/profile.h"
#include "profile/view/options.h"

/* A stall is told when it is first seen. If it lasts then, it is told once more when it is over. */
struct stall_alert {
    int64_t start, end; /* microseconds since the recording began */
    bool lasts;
    bool was_told;    /* before, while it lasted */
    const char *text; /* the finding in one line, with its clock time; valid during the call */
};

typedef void stall_listener(void *context, const struct stall_alert *alert);

struct stall_watch;

/* `shortest` is in seconds. The options must outlive it, and have passed view_check_options(). */
NEVER_NULL struct stall_watch *stall_watch_new(double shortest, const struct view_options *options,
                                               stall_listener *listener, void *context);
/* Accepts NULL. */
void stall_watch_free(struct stall_watch *watch);

/* The slice is named, and follows the last. After the one that `is_last`, nothing is untold. */
void stall_watch_add(struct stall_watch *watch, const struct profile *slice, bool is_last);

#endif
