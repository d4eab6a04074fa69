#include "tui/terminal/tty.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

bool tty_open(struct tty *tty)
{
    *tty = (struct tty){.fd = -1, .real_stderr = -1};
    if (!isatty(STDOUT_FILENO))
        return false;
    /* Opened anew, since O_NONBLOCK on a shared descriptor would reach the shell too. */
    const char *path = tcgetsid(STDOUT_FILENO) >= 0 ? "/dev/tty" : ttyname(STDOUT_FILENO);
    if (path)
        tty->fd = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    /* After su, the device may be another user's. Writes can then block. */
    if (tty->fd < 0 && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR)
        tty->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return tty->fd >= 0;
}

void tty_close(struct tty *tty)
{
    close(tty->fd);
    buffer_free(&tty->backlog);
}

bool tty_is_foreground(const struct tty *tty)
{
    pid_t foreground = tcgetpgrp(tty->fd);
    return foreground <= 0 || foreground == getpgrp();
}

void tty_size(const struct tty *tty, int *height, int *width)
{
    struct winsize size = {0};
    ioctl(tty->fd, TIOCGWINSZ, &size);
    /* A serial line has no size. */
    *height = size.ws_row ? size.ws_row : 24;
    *width = size.ws_col ? size.ws_col : 80;
}

static void hold_stderr(struct tty *tty)
{
    int store = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    if (store < 0)
        return;
    tty->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (tty->real_stderr >= 0)
        dup2(store, STDERR_FILENO);
    close(store);
}

void tty_enter(struct tty *tty)
{
    tcgetattr(tty->fd, &tty->modes);
    struct termios modes = tty->modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | IEXTEN);
    modes.c_lflag |= ISIG | NOFLSH;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(tty->fd, TCSANOW, &modes);
    hold_stderr(tty);
}

/* Safe in a signal handler. */
static bool send_until(int fd, const char *bytes, size_t length, int64_t deadline)
{
    while (length) {
        ssize_t count = write(fd, bytes, length);
        if (count > 0) {
            bytes += count;
            length -= (size_t)count;
        } else if ((errno != EAGAIN && errno != EINTR) || clock_now() >= deadline) {
            return false;
        } else {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 20);
        }
    }
    return true;
}

static void restore_modes_and_stderr(const struct tty *tty)
{
    tcsetattr(tty->fd, TCSANOW, &tty->modes);
    if (tty->real_stderr < 0)
        return;
    int store = dup(STDERR_FILENO);
    dup2(tty->real_stderr, STDERR_FILENO);
    if (store < 0)
        return;
    int64_t deadline = clock_now() + SECOND / 2;
    char bytes[4096];
    ssize_t count;
    for (off_t at = 0; (count = pread(store, bytes, sizeof bytes, at)) > 0; at += count)
        if (!send_until(tty->fd, bytes, (size_t)count, deadline))
            break;
    close(store);
}

static void send_reset_sequence(const struct tty *tty)
{
    int64_t deadline = clock_now() + SECOND / 4;
    if (send_until(tty->fd, tty->reset_sequence, strlen(tty->reset_sequence), deadline))
        return;
    /* Nobody reads the terminal. Discard its queued output, to make room for the reset. */
    tcflow(tty->fd, TCOOFF);
    tcflow(tty->fd, TCOON);
    tcflush(tty->fd, TCOFLUSH);
    send_until(tty->fd, tty->reset_sequence, strlen(tty->reset_sequence), deadline + SECOND / 4);
}

void tty_leave(struct tty *tty)
{
    if (!send_until(tty->fd, buffer_text(&tty->backlog) + tty->sent,
                    tty->backlog.length - tty->sent, clock_now() + SECOND / 2))
        send_reset_sequence(tty);
    buffer_truncate(&tty->backlog, tty->sent = 0);
    restore_modes_and_stderr(tty);
    if (tty->real_stderr >= 0)
        close(tty->real_stderr);
    tty->real_stderr = -1;
}

void tty_restore_in_handler(const struct tty *tty)
{
    send_reset_sequence(tty);
    restore_modes_and_stderr(tty);
}

bool tty_flush(struct tty *tty)
{
    while (tty->sent < tty->backlog.length) {
        ssize_t count =
            write(tty->fd, tty->backlog.data + tty->sent, tty->backlog.length - tty->sent);
        if (count <= 0) {
            tty->gone = errno != EAGAIN && errno != EINTR;
            return false;
        }
        tty->sent += (size_t)count;
    }
    buffer_truncate(&tty->backlog, tty->sent = 0);
    return true;
}
