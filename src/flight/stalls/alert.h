/* The news of a stall. */
#ifndef WALLPROF_FLIGHT_STALLS_ALERT_H
#define WALLPROF_FLIGHT_STALLS_ALERT_H

#include <stdbool.h>
#include <stdint.h>

/* A stall is told when it is first seen. If it lasts then, it is told once more when it is over. */
struct stall_alert {
    int64_t start, end; /* microseconds since the recording began */
    bool lasts;
    bool was_told;    /* before, while it lasted */
    const char *text; /* the finding in one line, with its clock time; valid during the call */
    int64_t patience; /* how long the next stall may last before it is told */
};

typedef void stall_listener(void *context, const struct stall_alert *alert);

#endif
