/* What the command of --exec is told of a file. */
#ifndef WALLPROF_FLIGHT_FILES_FILE_VARIABLES_H
#define WALLPROF_FLIGHT_FILES_FILE_VARIABLES_H

#include "profile/profile.h"

/* "WALLPROF_START=..." and the rest, then NULL. What is not known is empty. The caller frees the
 * strings and the list. */
NEVER_NULL char **file_variables(const struct profile *profile, const char *reason);

#endif
