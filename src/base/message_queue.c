#include "base/message_queue.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    MOST_HELD = 64 << 10
};

/* Guarded by the lock of stderr, which a fork resets. */
static struct {
    pid_t owner; /* of the lines; 0 until the start */
    struct buffer lines;
    size_t dropped; /* which came after them */
} queue;

void message_queue_start(void)
{
    queue.owner = getpid();
}

static void forget_parents_lines(void)
{
    if (queue.owner == getpid())
        return;
    queue.owner = getpid();
    queue.dropped = 0;
    buffer_free(&queue.lines);
}

/* O_NONBLOCK would reach all who share the stream. A pipe with room takes PIPE_BUF bytes whole. */
static void write_lines(int64_t deadline)
{
    while (queue.lines.length &&
           clock_poll(deadline, &(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1)) {
        size_t line = strcspn(queue.lines.data, "\n") + 1;
        ssize_t written = write(STDERR_FILENO, queue.lines.data, MIN(line, PIPE_BUF));
        buffer_drop(&queue.lines, written > 0 ? (size_t)written : line);
        if (!queue.lines.length && queue.dropped) {
            buffer_printf(&queue.lines,
                          "wallprof: %zu message%s dropped while standard error was full\n",
                          queue.dropped, text_plural(queue.dropped));
            queue.dropped = 0;
        }
    }
}

bool message_queue_add(const char *line)
{
    flockfile(stderr);
    bool is_started = queue.owner != 0;
    if (is_started) {
        forget_parents_lines();
        write_lines(0);
        if (queue.dropped || queue.lines.length >= MOST_HELD)
            queue.dropped++;
        else
            buffer_append_text(&queue.lines, line);
        write_lines(0);
    }
    funlockfile(stderr);
    return is_started;
}

void message_queue_flush(int64_t deadline)
{
    flockfile(stderr);
    if (queue.lines.length) {
        forget_parents_lines();
        write_lines(deadline);
    }
    funlockfile(stderr);
}

bool standard_error_is_gone(void)
{
    return (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY ||
           clock_poll(0, &(struct pollfd){STDERR_FILENO, 0, 0}, 1);
}
