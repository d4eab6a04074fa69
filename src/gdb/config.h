/* What the users of the gdb layer give it, and what they get back. */
#ifndef WALLPROF_GDB_CONFIG_H
#define WALLPROF_GDB_CONFIG_H

#include <stdint.h>
#include <sys/types.h>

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
    GDB_RETRY, /* wallprof was stopped, so the watchdog ended gdb; the next call starts another */
    GDB_TARGET_ENDED,
    GDB_FAILED, /* with an error */
};

#endif
