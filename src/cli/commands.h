/* The things that the program does. Each returns the exit status. */
#ifndef WALLPROF_CLI_COMMANDS_H
#define WALLPROF_CLI_COMMANDS_H

#include "cli/options.h"

/* -i FILE */
int command_show(const struct options *options);
/* -p PID */
int command_record(const struct options *options);

#endif
