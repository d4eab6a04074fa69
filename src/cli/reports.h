/* Prints the reports of --why, --stalls, --waits and --locks. */
#ifndef WALLPROF_CLI_REPORTS_H
#define WALLPROF_CLI_REPORTS_H

#include "cli/options.h"

/* Writes each report that the options ask for to `path`, or to stdout for "-". Nothing is written
 * if the profile cannot serve one of them. */
bool reports_write(const struct options *options, const struct profile *profile,
                   const struct view_options *view, const char *path, struct error *error);

#endif
