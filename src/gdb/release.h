/* The last resort once gdb is gone: sends SIGCONT to a target, and checks that it runs. */
#ifndef WALLPROF_GDB_RELEASE_H
#define WALLPROF_GDB_RELEASE_H

#include <sys/types.h>

#include "base/error.h"

/* Continues the process, and any child that it has just forked. If it stays stopped, the error has
 * the command to type. */
bool release_target(pid_t pid, struct error *error);

/* Retries each target for which release_target() failed, and returns false if one is still stopped.
 * For the end of the program, since not every step of a recording stops at an error. */
bool release_confirm(struct error *error);

#endif
