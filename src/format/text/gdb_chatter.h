/* What gdb, and the scripts that run it, print beside backtraces. */
#ifndef WALLPROF_FORMAT_TEXT_GDB_CHATTER_H
#define WALLPROF_FORMAT_TEXT_GDB_CHATTER_H

#include <stdbool.h>

/* Returns what follows the prompts and pager questions at the start of a line. `*has_prompt`
 * tells whether there was a "(gdb)" among them. */
const char *gdb_skip_prompts(const char *text, bool *has_prompt);

/* Whether the line says that the backtrace above it lacks its outer frames. */
bool gdb_is_cut_notice(const char *text);

/* Whether the line is known, and holds no part of a backtrace. */
bool gdb_is_chatter(const char *text);

#endif
