/* A word on the command line that follows no option, as in `wallprof 4312`. */
#ifndef WALLPROF_CLI_BARE_WORD_H
#define WALLPROF_CLI_BARE_WORD_H

#include "cli/option_table.h"

/* The letter of the option that the word at hand stands for: 'p' for pids, 'i' for a file. Any
 * other word ends the program with EXIT_USAGE and the command to type, since a guess might run a
 * program or attach to a process that was not meant. */
int bare_word_option(struct option_parser *parser, const char *word);

/* Once all is parsed: refuses a number that stood apart from the other pids, as in `-p 4312 --live
 * 10`. It is more likely meant for the option before it. */
void bare_word_check_pids(const struct option_parser *parser);

#endif
