/* Ends a session's pauses. None of our SIGSTOPs may outlast a pause, and a stop by someone else
 * must. */
#ifndef WALLPROF_GDB_RESUME_H
#define WALLPROF_GDB_RESUME_H

#include "gdb/session.h"

/* Continues the target, or with `detach` detaches from it. It also detaches if the target keeps
 * forking, and if someone else has stopped the target, so that their stop takes effect. */
enum gdb_status session_resume(struct session *session, bool detach, struct error *error);

/* Detaches, and checks that the target runs unless someone else is known to have stopped it. Does
 * nothing if it is not attached; stops the target first if need be. */
enum gdb_status session_detach(struct session *session, struct error *error);

/* Handles the target's signals and new threads until the deadline or a readable `wake_fd`. */
enum gdb_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                              struct error *error);

#endif
