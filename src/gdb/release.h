/* The last resort: gets a target running again once gdb is gone, and checks that it does. */
#ifndef WALLPROF_GDB_RELEASE_H
#define WALLPROF_GDB_RELEASE_H

#include <sys/types.h>

#include "base/error.h"

/* Continues the process, and any child that it has just forked. If it stays stopped, says so, with
 * the command to type. */
bool release_target(pid_t pid, struct error *error);

/* False if the last release_target() failed and fails again. For the end of the program, since
 * not every step of a recording stops at an error. */
bool release_confirm(struct error *error);

#endif
