/* What the user has asked of a flight recorder. */
#ifndef WALLPROF_FLIGHT_FLIGHT_OPTIONS_H
#define WALLPROF_FLIGHT_FLIGHT_OPTIONS_H

#include "flight/files/file_series.h"

/* Times are microseconds, and 0 for an option that was not given. */
struct flight_options {
    int64_t keep, every, shortest_stall;
    struct file_series_options files;
    struct view_options view; /* of each file, and of the stalls */
    const char *debug_dir;
};

/* Whether the last stretch is held. */
static inline bool flight_keeps(const struct flight_options *options)
{
    return options->keep || options->shortest_stall;
}

#endif
