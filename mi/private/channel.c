#include "mi/private/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_SECOND = 1000000000,
    READ_SIZE = 64 << 10,
    /* A pipe holds 1 MB at most. The bound is for a child of a dead gdb that keeps writing. */
    LAST_READS = (1 << 20) / READ_SIZE,
    /* How often to look whether gdb has ended, where there is no descriptor to watch. */
    END_CHECK_NS = 20000000,
};

int64_t mi_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

bool mi_channel_open(struct mi_channel *channel, const struct mi_process *process,
                     mi_record_sink *sink, void *context)
{
    channel->child = *process;
#ifdef SYS_pidfd_open
    channel->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
#else
    channel->pidfd = -1;
#endif
    channel->parser = mi_parser_new(MI_DEFAULT_LINE_LIMIT, sink, context);
    return channel->parser != NULL;
}

/* Whether gdb has ended, and if so how, in words. Neither waits nor reaps. */
static bool has_ended(pid_t pid, char *how, size_t size)
{
    siginfo_t info = {0};
    /* Where the caller ignores SIGCHLD, the kernel reaps it and keeps no status. */
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        snprintf(how, size, "gdb has ended");
    else if (info.si_pid == 0)
        return false;
    else if (info.si_code == CLD_EXITED)
        snprintf(how, size, "gdb exited with status %d", info.si_status);
    else
        snprintf(how, size, "gdb was killed by signal %d (%s)", info.si_status,
                 strsignal(info.si_status));
    return true;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void mi_channel_close(struct mi_channel *channel)
{
    struct mi_process *child = &channel->child;
    if (!has_ended(child->pid, NULL, 0))
        kill(-child->pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    close_fd(&child->input);
    close_fd(&child->output);
    close_fd(&child->errors);
    close_fd(&child->input_reader);
    close_fd(&channel->pidfd);
    mi_parser_free(channel->parser);
    mi_buffer_free(&channel->queue);
}

void mi_channel_fail(struct mi_channel *channel, const char *action, int error)
{
    if (channel->state != MI_OK)
        return;
    channel->state = MI_FAILED;
    snprintf(channel->why_ended, sizeof channel->why_ended, "cannot %s: %s", action,
             strerror(error));
}

void mi_channel_flush(struct mi_channel *channel)
{
    struct mi_buffer *queue = &channel->queue;
    if (queue->length == 0)
        return;
    ssize_t written = write(channel->child.input, queue->bytes + channel->queue_written,
                            queue->length - channel->queue_written);
    if (written >= 0)
        channel->queue_written += (size_t)written;
    else if (errno != EAGAIN && errno != EINTR)
        mi_channel_fail(channel, "write to gdb", errno);
    if (channel->queue_written == queue->length)
        channel->queue_written = queue->length = 0;
}

/* Reads what is there, up to READ_SIZE bytes, and closes the pipe at its end. */
static size_t read_pipe(struct mi_channel *channel, int *fd, char *bytes)
{
    if (*fd < 0)
        return 0;
    ssize_t length = read(*fd, bytes, READ_SIZE);
    if (length > 0)
        return (size_t)length;
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (length < 0)
        mi_channel_fail(channel, "read from gdb", errno);
    close_fd(fd);
    return 0;
}

/* Returns whether there was any. */
static bool take_output(struct mi_channel *channel)
{
    char bytes[READ_SIZE];
    size_t length = read_pipe(channel, &channel->child.output, bytes);
    enum mi_parse_status status = mi_parser_feed(channel->parser, bytes, length);
    /* The lost line may have been a result or a stop, so nothing can be trusted after it. */
    if (status != MI_PARSE_OK)
        mi_channel_fail(channel, "parse a line from gdb",
                        status == MI_PARSE_NO_MEMORY ? ENOMEM : EMSGSIZE);
    return length > 0;
}

/* A full tail loses its first line, or half of its only one. */
static void keep_stderr_byte(struct mi_channel *channel, char byte)
{
    char *tail = channel->stderr_tail;
    if (channel->stderr_length == MI_STDERR_KEPT) {
        const char *newline = memchr(tail, '\n', MI_STDERR_KEPT);
        size_t dropped = newline ? (size_t)(newline - tail) + 1 : MI_STDERR_KEPT / 2;
        channel->stderr_length -= dropped;
        memmove(tail, tail + dropped, channel->stderr_length);
    }
    tail[channel->stderr_length++] = byte;
    tail[channel->stderr_length] = '\0';
}

/* Returns whether there were any. */
static bool take_errors(struct mi_channel *channel)
{
    char bytes[READ_SIZE];
    size_t length = read_pipe(channel, &channel->child.errors, bytes);
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n') {
            channel->stderr_line_ended = channel->stderr_length > 0;
        } else if (bytes[i] != '\0') {
            if (channel->stderr_line_ended)
                keep_stderr_byte(channel, '\n');
            channel->stderr_line_ended = false;
            keep_stderr_byte(channel, bytes[i]);
        }
    }
    return length > 0;
}

static void check_for_end(struct mi_channel *channel)
{
    if (channel->state != MI_OK ||
        !has_ended(channel->child.pid, channel->why_ended, sizeof channel->why_ended))
        return;
    channel->state = MI_DIED;
    for (int i = 0; i < LAST_READS && take_output(channel); i++)
        continue;
    for (int i = 0; i < LAST_READS && take_errors(channel); i++)
        continue;
    mi_parser_finish(channel->parser);
}

static struct timespec time_to_sleep(const struct mi_channel *channel, int64_t deadline)
{
    int64_t now = mi_now();
    int64_t left = deadline > now ? deadline - now : 0;
    if (channel->pidfd < 0 && left > END_CHECK_NS)
        left = END_CHECK_NS;
    return (struct timespec){.tv_sec = (time_t)(left / NS_PER_SECOND),
                             .tv_nsec = (long)(left % NS_PER_SECOND)};
}

enum mi_status mi_channel_step(struct mi_channel *channel, int64_t deadline, int wake_fd)
{
    const struct mi_process *child = &channel->child;
    enum {
        INPUT,
        OUTPUT,
        ERRORS,
        END,
        WAKE,
        WATCHED
    };
    struct pollfd fds[WATCHED] = {
        [INPUT] = {.fd = channel->queue.length > 0 ? child->input : -1, .events = POLLOUT},
        [OUTPUT] = {.fd = child->output, .events = POLLIN},
        [ERRORS] = {.fd = child->errors, .events = POLLIN},
        [END] = {.fd = channel->pidfd, .events = POLLIN},
        [WAKE] = {.fd = wake_fd, .events = POLLIN},
    };
    struct timespec timeout = time_to_sleep(channel, deadline);
    if (ppoll(fds, WATCHED, &timeout, NULL) < 0 && errno != EINTR)
        mi_channel_fail(channel, "wait for gdb", errno);

    if (fds[ERRORS].revents)
        take_errors(channel);
    if (fds[OUTPUT].revents)
        take_output(channel);
    if (fds[END].revents || channel->pidfd < 0)
        check_for_end(channel);
    mi_channel_flush(channel);

    if (fds[WAKE].revents)
        return MI_WOKEN;
    return mi_now() >= deadline ? MI_TIMEOUT : MI_OK;
}
