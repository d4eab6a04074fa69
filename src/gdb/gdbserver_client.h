/* A gdb that is connected to a gdbserver. Each call has a deadline. */
#ifndef WALLPROF_GDB_GDBSERVER_CLIENT_H
#define WALLPROF_GDB_GDBSERVER_CLIENT_H

#include "base/buffer.h"
#include "base/clock.h"
#include "engine/engine.h"
#include "gdb/events.h"

#define GDBSERVER_LIMIT (8 * SECOND)

struct gdbserver {
    const struct engine_config *config;
    struct mi_connection *gdb; /* NULL once the link is lost */
    struct events events;
    pid_t pid;
    bool attached;
    bool exit_on_close; /* the server was started for this one process */
    int scratch;        /* a file in memory, for what is fetched */
};

/* Connects, and sets free a process that the server was holding. On failure too, close it. */
bool gdbserver_open(struct gdbserver *server, const struct engine_config *config,
                    struct error *error);
void gdbserver_close(struct gdbserver *server);

/* Gives up the link after gdb gave `status`, frees the target if it can, and says which. Returns
 * false. */
bool gdbserver_fail(struct gdbserver *server, enum mi_status status, struct error *error);

/* In these, MI_ERROR leaves the link good. Any other failure calls for gdbserver_fail(). */

/* Runs a console command that fills the file `fd`, for as long as that grows. MI_WOKEN once
 * `wake_fd` (or -1) is readable. */
enum mi_status gdbserver_fill(struct gdbserver *server, const char *command, int fd, int wake_fd);
/* Copies a file of the far side over `fd`. The target need not be attached. */
enum mi_status gdbserver_fetch(struct gdbserver *server, const char *path, int fd, int wake_fd);
/* The same into `text`, for a file of /proc. Its path is a format. */
enum mi_status gdbserver_read(struct gdbserver *server, struct buffer *text, const char *format,
                              ...) PRINTF_LIKE(3, 4);
/* Gives the letter of a thread's state, or 0 if that cannot be read. */
enum mi_status gdbserver_thread_state(struct gdbserver *server, pid_t tid, char *state);

/* Holds every thread. */
enum mi_status gdbserver_attach(struct gdbserver *server);
enum mi_status gdbserver_detach(struct gdbserver *server);

/* While attached. Returns `length` bytes, which the caller frees, or NULL. */
unsigned char *gdbserver_read_memory(struct gdbserver *server, uint64_t address, size_t length);

#endif
