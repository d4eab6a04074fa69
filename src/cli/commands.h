/* The things that the program does. Each returns the exit status. */
#ifndef WALLPROF_CLI_COMMANDS_H
#define WALLPROF_CLI_COMMANDS_H

#include <signal.h>

#include "cli/options.h"

/* -i FILE */
int command_show(const struct options *options);
/* -p PID, --remote. `record` is that of the options, or a variant of it for --via. */
int command_record(const struct options *options, const struct record_options *record);
/* -- COMMAND. `ignored` are the signals that wallprof was started ignoring. */
int command_run(const struct options *options, const sigset_t *ignored);
/* --via PREFIX */
int command_via(const struct options *options);

#endif
