/* Options that are each well formed, but do not go together. */
#ifndef WALLPROF_CLI_OPTION_CONFLICTS_H
#define WALLPROF_CLI_OPTION_CONFLICTS_H

#include "cli/options.h"

/* `record_only` names a given option that means nothing with -i, or is NULL. */
bool options_check_conflicts(const struct options *options, const char *record_only,
                             struct error *error);

#endif
