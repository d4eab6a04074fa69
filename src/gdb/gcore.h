/* Writes a core file with gdb's gcore command, and trims it.
 *
 * Each function overwrites `path`, which must exist, gives up once `wake_fd` is readable, and
 * leaves the target detached. */
#ifndef WALLPROF_GDB_GCORE_H
#define WALLPROF_GDB_GCORE_H

#include "gdb/gdbserver_client.h"
#include "gdb/session.h"

/* With a gdb of its own, which it starts and ends. */
bool gcore_of_process(const struct gdb_config *config, const char *path, int wake_fd,
                      struct error *error);

/* With the gdb of an open session. */
bool gcore_of_session(struct session *session, const char *path, int wake_fd, struct error *error);

/* Through a gdbserver. */
bool gcore_of_remote(struct gdbserver *server, const char *path, int wake_fd, struct error *error);

#endif
