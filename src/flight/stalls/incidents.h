/* Decides when stalls and deaths get a file: one for each incident, and few in a storm. Times are
 * microseconds since the recording began. */
#ifndef WALLPROF_FLIGHT_STALLS_INCIDENTS_H
#define WALLPROF_FLIGHT_STALLS_INCIDENTS_H

#include "flight/stalls/stall_watch.h"

struct incidents;

/* How much must be held for a stall's file, given --keep and --on-stall. */
int64_t incidents_span(int64_t keep, int64_t shortest_stall);

/* `span` is what that gave. */
NEVER_NULL struct incidents *incidents_new(int64_t span);
/* Accepts NULL. */
void incidents_free(struct incidents *incidents);

/* Logs the alert, or in a storm counts it. */
void incidents_add_stall(struct incidents *incidents, const struct stall_alert *alert);
void incidents_add_death(struct incidents *incidents, int64_t time);

struct incident {
    int64_t start;  /* of its first stall or death */
    bool has_stall; /* or only deaths */
};

/* After each slice, which ends at `now`: whether all that is held should be written. */
bool incidents_take_due(struct incidents *incidents, int64_t now, bool is_last,
                        struct incident *incident);

#endif
