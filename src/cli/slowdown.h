/* --fail-above. */
#ifndef WALLPROF_CLI_SLOWDOWN_H
#define WALLPROF_CLI_SLOWDOWN_H

#include "cli/options.h"

/* The exit status of a run that has gone well otherwise: EXIT_SLOWER, with a message, if the
 * options forbid what the profile shows. Without --fail-above, the profiles may be NULL. */
int slowdown_status(const struct options *options, const struct profile *profile,
                    const struct profile *base);

#endif
