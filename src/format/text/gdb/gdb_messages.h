/* What gdb, and the scripts that run it, print beside backtraces. */
#ifndef WALLPROF_FORMAT_TEXT_GDB_GDB_MESSAGES_H
#define WALLPROF_FORMAT_TEXT_GDB_GDB_MESSAGES_H

#include <stdbool.h>

/* Finds the pager's question, or returns NULL. `*after` is what follows it and its answer. */
const char *gdb_find_pager(const char *text, const char **after);

/* Returns what follows each "(gdb)" at the start of a line, and tells whether there was one. */
const char *gdb_skip_prompts(const char *text, bool *has_prompt);

/* Whether the line says that the backtrace above it lacks its outer frames. */
bool gdb_is_cut_notice(const char *text);

/* Whether the line is known, and holds no part of a backtrace. */
bool gdb_is_message(const char *text);

#endif
