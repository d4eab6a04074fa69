/* Has gdb write a core. */
#ifndef WALLPROF_GDB_GCORE_H
#define WALLPROF_GDB_GCORE_H

#include "gdb/session.h"

/* The `dump_core` of engine.h. */
bool gcore_write(struct session *session, const char *path, int wake_fd, struct error *error);

#endif
