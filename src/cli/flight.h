/* --keep, --every and --on-stall: what the command line asks of the flight recorder, and the lines
 * at its start and end. */
#ifndef WALLPROF_CLI_FLIGHT_H
#define WALLPROF_CLI_FLIGHT_H

#include "cli/output.h"
#include "flight/flight.h"

struct flight_options flight_options_from(const struct output *output);

/* Says what is recorded, and when files are written. */
void flight_tell_start(const struct options *options, const struct recorder *recorder);
/* After flight_record(). */
void flight_tell_end(const struct options *options, const struct recorder *recorder,
                     struct flight_totals totals);

#endif
