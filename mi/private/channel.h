/* Moves bytes to and from the gdb process, and never blocks on one pipe while another is ready. */
#ifndef MI_PRIVATE_CHANNEL_H
#define MI_PRIVATE_CHANNEL_H

#include "mi/connection.h"
#include "mi/parser.h"
#include "mi/private/buffer.h"

enum {
    MI_STDERR_KEPT = 2048
};

struct mi_channel {
    struct mi_process child; /* a descriptor is -1 once closed */
    /* Readable once gdb has ended; its pipes cannot tell, since its own children may hold them.
     * -1 where the kernel has no pidfd. */
    int pidfd;
    struct mi_parser *parser; /* is fed gdb's output */

    struct mi_buffer queue; /* append to it to send */
    size_t queue_written;

    /* MI_OK until it becomes MI_DIED or MI_FAILED, for good; `why_ended` then says more. */
    enum mi_status state;
    char why_ended[128];

    char stderr_tail[MI_STDERR_KEPT + 1]; /* terminated, without its final newline */
    size_t stderr_length;
    bool stderr_line_ended;
};

/* Takes over the process, on a zeroed channel. Returns false when out of memory; close it either
 * way. */
bool mi_channel_open(struct mi_channel *channel, const struct mi_process *process,
                     mi_record_sink *sink, void *context);

/* Kills gdb's process group if gdb still runs, reaps it, and frees the rest. */
void mi_channel_close(struct mi_channel *channel);

/* Writes as much of the queue as fits. */
void mi_channel_flush(struct mi_channel *channel);

/* Sleeps until something happens, at most until the deadline, and handles it. Returns MI_WOKEN if
 * `wake_fd` is readable, else MI_TIMEOUT if the deadline has passed, else MI_OK. Look at `state`
 * afterwards. */
enum mi_status mi_channel_step(struct mi_channel *channel, int64_t deadline, int wake_fd);

/* Ends the channel as MI_FAILED, unless it has ended already. `error` is an errno. */
void mi_channel_fail(struct mi_channel *channel, const char *action, int error);

#endif
