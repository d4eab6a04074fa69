/* A gdb that is connected to a gdbserver. Each call has a deadline. */
#ifndef WALLPROF_ENGINE_REMOTE_GDBSERVER_CLIENT_H
#define WALLPROF_ENGINE_REMOTE_GDBSERVER_CLIENT_H

#include "base/buffer.h"
#include "base/clock.h"
#include "engine/engine.h"
#include "gdb/events.h"

#define STUB_LIMIT (8 * SECOND)

struct stub {
    const struct engine_config *config;
    struct mi_connection *gdb; /* NULL once the link is lost */
    struct events events;
    pid_t pid;
    bool attached;
    bool ends_with_us; /* the server was started for this one process */
    int scratch;       /* a file in memory, for what is fetched */
};

/* Connects, and sets free a process that the server was holding. On failure too, close it. */
bool stub_open(struct stub *stub, const struct engine_config *config, struct error *error);
void stub_close(struct stub *stub);

/* Gives up the link after gdb gave `status`, frees the target if it can, and says which. Returns
 * false. */
bool stub_fail(struct stub *stub, enum mi_status status, struct error *error);

/* In these, MI_ERROR leaves the link good. Any other failure calls for stub_fail(). */

/* Runs a console command that fills the file `fd`, for as long as that grows. MI_WOKEN once
 * `wake_fd` (or -1) is readable. */
enum mi_status stub_fill(struct stub *stub, const char *command, int fd, int wake_fd);
/* Copies a file of the far side over `fd`. The target need not be attached. */
enum mi_status stub_fetch(struct stub *stub, const char *path, int fd, int wake_fd);
/* The same into `text`, for a file of /proc. Its path is a format. */
enum mi_status stub_read(struct stub *stub, struct buffer *text, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Gives the letter of a thread's state, or 0 if that cannot be read. */
enum mi_status stub_thread_state(struct stub *stub, pid_t tid, char *state);

/* Holds every thread. */
enum mi_status stub_attach(struct stub *stub);
enum mi_status stub_detach(struct stub *stub);

/* While attached. Returns `length` bytes, which the caller frees, or NULL. */
unsigned char *stub_memory(struct stub *stub, uint64_t address, size_t length);

#endif
