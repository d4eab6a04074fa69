/* Starts a gdb with the settings that keep it from harming the target. */
#ifndef WALLPROF_GDB_LAUNCH_H
#define WALLPROF_GDB_LAUNCH_H

#include "base/error.h"
#include "gdb/events.h"

/* In both, `path` is the value of -g, or NULL for the gdb on PATH. */

/* False if there is no such program. Does not run it. */
bool gdb_check_installed(const char *path, struct error *error);

/* Keeps `events` up to date for as long as the connection lasts. Returns NULL on failure. */
struct mi_connection *gdb_launch(const char *path, struct events *events, struct error *error);

#endif
