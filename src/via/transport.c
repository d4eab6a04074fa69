#include "via/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"

#define ANSWER_LIMIT (60 * SECOND)

enum {
    STALL_LIMIT_MS = 60000,
    LONGEST_GREETING = 1 << 20,
};

/* main() ignores these. Others that are ignored stay so, as SIGHUP under nohup. */
static void restore_signals(void *context)
{
    (void)context;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

bool transport_open(struct transport *transport, const char *prefix, const char *words,
                    struct error *error)
{
    char *line = must_format("%s %s", prefix, words);
    struct child_options options = {
        .argv = (const char *[]){"/bin/sh", "-c", line, "sh", NULL},
        .input = CHILD_PIPE,
        .output = CHILD_PIPE,
        .errors = STDERR_FILENO,
        .group = CHILD_OWN_GROUP,
        .ends_with_us = true,
        .inherits_signals = true,
        .in_child = restore_signals,
    };
    struct child shell;
    bool started =
        child_spawn(&shell, &options, error) || error_errno(error, "cannot run '%s'", prefix);
    free(line);
    if (started)
        *transport = (struct transport){
            .prefix = prefix, .pid = shell.pid, .to = shell.input, .from = shell.output};
    return started;
}

bool transport_send(struct transport *transport, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(transport->to, (const char *)bytes + done, length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EAGAIN ||
                 !poll(&(struct pollfd){transport->to, POLLOUT, 0}, 1, STALL_LIMIT_MS))
            return false;
    }
    return true;
}

bool transport_receive(struct transport *transport)
{
    char block[65536];
    ssize_t count = read(transport->from, block, sizeof block);
    if (count > 0)
        buffer_append(&transport->received, block, (size_t)count);
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

static bool move_terminal(pid_t from, pid_t to)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return false;
    sighandler_t former = signal(SIGTTOU, SIG_IGN);
    bool moved = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    signal(SIGTTOU, former);
    close(terminal);
    return moved;
}

/* Outside the foreground, a prefix that asks for a password is stopped. */
static void lend_terminal_if_needed(struct transport *transport)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)transport->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
        !info.si_pid)
        return;
    if (transport->has_terminal ||
        (transport->has_terminal = move_terminal(getpgrp(), transport->pid)))
        kill(-transport->pid, SIGCONT);
    transport->prompted = true;
}

static void take_terminal_back(struct transport *transport)
{
    if (transport->has_terminal)
        move_terminal(transport->pid, getpgrp());
    transport->has_terminal = false;
}

static char *take_line(struct transport *transport, const char *marker)
{
    const char *text = buffer_text(&transport->received);
    const char *start = memmem(text, transport->received.length, marker, strlen(marker));
    const char *end = start ? strchr(start, '\n') : NULL;
    if (!end)
        return NULL;
    start += strlen(marker);
    char *rest = must_strndup(start, (size_t)(end - start));
    buffer_drop(&transport->received, (size_t)(end + 1 - text));
    return rest;
}

char *transport_await(struct transport *transport, const char *marker, struct error *error)
{
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    char *rest = NULL;
    bool open = true;
    while (!(rest = take_line(transport, marker)) && open &&
           transport->received.length < LONGEST_GREETING &&
           (transport->has_terminal || clock_now() < deadline)) {
        clock_wait(clock_now() + 50 * MILLISECOND, transport->from);
        open = transport_receive(transport);
        lend_terminal_if_needed(transport);
    }
    take_terminal_back(transport);
    if (rest)
        return rest;

    transport_close(transport);
    transport->timed_out = open;
    if (open)
        error_set(error, "'%s' does not answer", transport->prefix);
    else
        error_set(error, "'%s' ended with status %d before it answered", transport->prefix,
                  transport->status);
    if (open || !transport->status)
        error_cure(error,
                   "the prefix must run the words after it, and pass stdin on: kubectl exec, "
                   "docker exec and podman exec need -i");
    return NULL;
}

void transport_close(struct transport *transport)
{
    if (!transport->pid)
        return;
    close(transport->to);
    close(transport->from);
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0;
         !child_wait(transport->pid, clock_now() + 3 * SECOND, -1, &transport->status) &&
         i < COUNT_OF(signals);
         i++) {
        kill(-transport->pid, signals[i]);
        kill(-transport->pid, SIGCONT);
    }
    buffer_free(&transport->received);
    transport->pid = 0;
}
