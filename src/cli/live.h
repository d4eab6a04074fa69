/* --live: records on a thread of its own, so that the terminal can never hold up the target. */
#ifndef WALLPROF_CLI_LIVE_H
#define WALLPROF_CLI_LIVE_H

#include "cli/options.h"

/* Tells, before the attach, whether the viewer can open. */
bool live_check(struct error *error);

/* Like recorder_run(), with the viewer open. Quitting it ends the recording. */
bool live_run(const struct options *options, struct recorder *recorder, const struct profile *base,
              struct error *error);

#endif
