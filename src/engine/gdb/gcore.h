/* Has gdb write a core. */
#ifndef WALLPROF_ENGINE_GDB_GCORE_H
#define WALLPROF_ENGINE_GDB_GCORE_H

#include "engine/gdb/session.h"

/* The `dump_core` of engine.h. */
bool gcore_write(struct session *session, const char *path, int wake_fd, struct error *error);

#endif
