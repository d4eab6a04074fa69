/* Parses the command line with argp, from the option table. */
#ifndef WALLPROF_CLI_COMMAND_LINE_H
#define WALLPROF_CLI_COMMAND_LINE_H

#include "cli/options.h"

/* Ends the program on --help, on --version, and with EXIT_USAGE on wrong usage. The caller ends
 * with options_free(). */
struct options command_line_parse(int argc, char **argv);

#endif
