/* A gdb that is connected to a gdbserver. Each call has a deadline. */
#ifndef WALLPROF_GDB_GDBSERVER_CLIENT_H
#define WALLPROF_GDB_GDBSERVER_CLIENT_H

#include "base/buffer.h"
#include "base/clock.h"
#include "gdb/launch.h"
#include "gdb/modules.h"

/* How long an answer may take. */
#define GDBSERVER_LIMIT (8 * SECOND)

struct gdbserver {
    struct gdb_config config;
    const char *address;       /* HOST:PORT, or "| COMMAND" */
    struct mi_connection *gdb; /* NULL once the link is lost */
    struct events events;
    struct modules modules;
    bool attached;
    int64_t pause_start;
    bool exit_on_close; /* the server was started for this one process */
    int scratch;        /* a file in memory, for gdbserver_read() */
    struct buffer text; /* what that last read */
};

/* Connects, and detaches from a process that the server was attached to. If the config's pid is 0,
 * that process is the target. It must have an `on_pause`. Close it after a failure too. */
bool gdbserver_open(struct gdbserver *server, const struct gdb_config *config, const char *address,
                    struct error *error);
void gdbserver_close(struct gdbserver *server);

/* Ends the link after gdb gave `status`, detaches from the target if it can, and sets an error that
 * says whether it could. Returns false. */
bool gdbserver_fail(struct gdbserver *server, enum mi_status status, struct error *error);

/* Attaches, which stops every thread. After a failure, `gdb` is NULL unless the attach was merely
 * refused. */
enum gdb_status gdbserver_pause(struct gdbserver *server, struct error *error);
/* Detaches. `status` is that of the last command in the pause. False if the link is lost. */
bool gdbserver_resume(struct gdbserver *server, enum mi_status status, struct error *error);

/* These two need no pause. MI_ERROR leaves the link usable; after any other failure, call
 * gdbserver_fail(). */

/* Copies a remote file over `fd`. MI_WOKEN once `wake_fd` (or -1) is readable. */
enum mi_status gdbserver_fetch(struct gdbserver *server, const char *path, int fd, int wake_fd);
/* Reads a remote file into `text`, which is empty after a failure. The path is a format. */
enum mi_status gdbserver_read(struct gdbserver *server, const char *format, ...) PRINTF_LIKE(2, 3);

/* Within a pause. Returns `length` bytes, which the caller frees, or NULL. */
unsigned char *gdbserver_read_memory(struct gdbserver *server, uint64_t address, size_t length);

#endif
