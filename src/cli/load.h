/* Reads the files that the command line names. The caller frees the profiles. */
#ifndef WALLPROF_CLI_LOAD_H
#define WALLPROF_CLI_LOAD_H

#include "cli/options.h"

/* A file of any kind that -i reads; or NULL. */
struct profile *load_file(const struct options *options, const char *path, struct error *error);

/* All the -i files, or NULL. The parts of each recording are joined, and then all is merged. */
struct profile *load_inputs(const struct options *options, struct error *error);

/* Takes over a profile that was made elsewhere, and returns it with whatever names --debug-dir and
 * debuginfod can add, or that an unfinished naming left out. Accepts NULL. */
struct profile *load_symbolize(const struct options *options, struct profile *profile);

#endif
