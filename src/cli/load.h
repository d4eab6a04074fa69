/* Reads the files that the command line names. The caller frees the profiles. */
#ifndef WALLPROF_CLI_LOAD_H
#define WALLPROF_CLI_LOAD_H

#include "cli/options.h"

/* All the -i files, merged; or NULL. */
struct profile *load_inputs(const struct options *options, struct error *error);

/* Takes over a profile that was made elsewhere, and returns it with whatever names --debug-dir and
 * debuginfod can add, or that an unfinished naming left out. Accepts NULL. */
struct profile *load_name_late(const struct options *options, struct profile *profile);

/* The profile of --diff. Without that option it succeeds, and sets `*base` to NULL. */
bool load_base(const struct options *options, struct profile **base, struct error *error);

#endif
