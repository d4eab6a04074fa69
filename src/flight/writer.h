/* The process that names a flight recorder's slices, holds them, and writes their files. Nothing
 * that it does can delay a sample. */
#ifndef WALLPROF_FLIGHT_WRITER_H
#define WALLPROF_FLIGHT_WRITER_H

#include "base/channel.h"
#include "flight/flight_options.h"

/* Begins each packet. The events happened at the end of its slice. */
struct slice_events {
    bool has_slice; /* a packed profile and its sources follow */
    bool ends_window, was_signalled, has_death, is_last;
};

/* Returns the exit status, after the last packet's files and commands. If the other end closes
 * first, it writes what it holds and waits for little else. */
int writer_run(const struct flight_options *options, struct channel *channel);

#endif
