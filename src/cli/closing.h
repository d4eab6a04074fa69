/* What a recording's closing lines say of its findings. */
#ifndef WALLPROF_CLI_CLOSING_H
#define WALLPROF_CLI_CLOSING_H

#include "cli/options.h"

/* Tells of each deadlock, even with --quiet. */
void closing_tell_deadlocks(const struct options *options, const struct profile *profile);

/* Tells the first finding of the whole recording, if it has one and that is no deadlock. Says
 * nothing with --quiet or --why, or if there are too few samples for shares. */
void closing_tell_finding(const struct options *options, const struct profile *profile);

#endif
