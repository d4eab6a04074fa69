/* Starts a gdb with the settings that keep it from harming the target. Also has the config and the
 * status that a local session and a gdbserver client share. */
#ifndef WALLPROF_GDB_LAUNCH_H
#define WALLPROF_GDB_LAUNCH_H

#include "base/error.h"
#include "gdb/events.h"

struct gdb_config {
    const char *path; /* of gdb; NULL for the one on PATH */
    pid_t pid;

    /* Either may be NULL. `on_pause` gets the length of each pause in nanoseconds, once it is over.
     * `on_note` gets a sentence for the user. */
    void (*on_pause)(void *context, int64_t length);
    void (*on_note)(void *context, const char *text);
    void *context;
};

enum gdb_status {
    GDB_OK,
    GDB_RETRY, /* gdb was ended, for a deadlock or as wallprof was stopped; try again */
    GDB_TARGET_ENDED,
    GDB_FAILED, /* with an error */
};

/* As mi_ignore(). */
static inline void gdb_ignore(enum gdb_status status)
{
    (void)status;
}

/* Runs `argv` in a session of its own, with no signal ignored and none of our descriptors, and
 * connects to it; or returns NULL. SIGHUP makes gdb quit in good order. `environment` is as in
 * child_options. */
struct mi_connection *gdb_spawn(const char *const *argv, const char *const *environment,
                                mi_listener *listener, void *context, struct error *error);

/* In both, `path` is the value of -g, or NULL for the gdb on PATH. */

/* False if there is no such program. Does not run it. */
bool gdb_check_installed(const char *path, struct error *error);

/* Keeps `events` up to date for as long as the connection lasts. Returns NULL on failure. */
struct mi_connection *gdb_launch(const char *path, struct events *events, struct error *error);

#endif
