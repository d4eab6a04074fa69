/* Ends a session's pauses, so that no stop of ours outlasts one and someone else's does. */
#ifndef WALLPROF_GDB_RESUME_H
#define WALLPROF_GDB_RESUME_H

#include "gdb/session.h"

/* Ends a pause, with a `detach` or without. It detaches anyway if someone else has stopped the
 * target, so that this takes effect, and if the target keeps forking. */
enum gdb_status session_resume(struct session *session, bool detach, struct error *error);

/* Detaches, and sees that the target runs unless someone else is known to have stopped it. Does
 * nothing if it is not attached; stops the target first if need be. */
enum gdb_status session_detach(struct session *session, struct error *error);

/* Serves the target's signals and new threads until the deadline, or until `wake_fd` is readable.
 */
enum gdb_status session_serve(struct session *session, int64_t deadline, int wake_fd,
                              struct error *error);

#endif
