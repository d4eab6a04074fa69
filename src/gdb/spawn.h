/* Starts the gdb process. */
#ifndef WALLPROF_GDB_SPAWN_H
#define WALLPROF_GDB_SPAWN_H

#include "base/error.h"
#include "mi/connection.h"

/* Runs `argv` in a session of its own, with no signal ignored and none of our descriptors, and
 * connects to it; or returns NULL. SIGHUP makes gdb quit in good order. `environment` is as in
 * child_options. */
struct mi_connection *gdb_spawn(const char *const *argv, const char *const *environment,
                                mi_listener *listener, void *context, struct error *error);

#endif
