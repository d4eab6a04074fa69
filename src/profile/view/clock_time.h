/* The clock times that --from and --to take. */
#ifndef WALLPROF_PROFILE_VIEW_CLOCK_TIME_H
#define WALLPROF_PROFILE_VIEW_CLOCK_TIME_H

#include <time.h>

#include "base/error.h"
#include "profile/view/options.h"

struct clock_time {
    const char *text; /* as it was typed; NULL if none was given */
    struct tm parts;
    bool has_date, has_zone;
    int offset;        /* of the zone, in seconds east of UTC */
    int64_t fraction;  /* of the second, in microseconds */
    int64_t precision; /* the microseconds that its last digit stands for */
};

/* Takes "[YYYY-MM-DD ]HH:MM[:SS[.FRACTION]][ZONE]", with a T for the space if need be. ZONE is Z,
 * UTC or an offset such as +02:00; without one the time is local. Keeps a pointer to `text`. */
bool clock_time_parse(const char *text, struct clock_time *time);

/* Sets the view's `from` and `to` to those of the two times that were given. Without a date, a time
 * is on the day that puts it in the recording, or nearest to it. Fails if the profile does not know
 * when it began, or if the times choose no part of it. */
bool clock_times_apply(const struct clock_time *from, const struct clock_time *to,
                       const struct profile *profile, struct view_options *view,
                       struct error *error);

#endif
