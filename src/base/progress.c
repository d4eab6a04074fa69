#include "base/progress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"

enum {
    BAR_WIDTH = 24
};

#define ERASE_LINE "\r\033[K"

void progress_begin(struct progress *progress, bool wanted)
{
    *progress = (struct progress){.fd = -1};
    const char *terminal = getenv("TERM");
    if (!wanted || !isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    /* Opened anew, since O_NONBLOCK on stderr itself would reach the shell too. */
    int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    progress->fd = open("/proc/self/fd/2", flags);
    if (progress->fd < 0)
        progress->fd = open("/dev/tty", flags);
}

static bool in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return foreground > 0 && foreground != getpgrp();
}

bool progress_is_due(const struct progress *progress)
{
    return progress->fd >= 0 && clock_now() >= progress->next_draw;
}

void progress_show(struct progress *progress, double fraction, const char *format, ...)
{
    if (!progress_is_due(progress))
        return;
    progress->next_draw = clock_now() + 100 * MILLISECOND;
    if (in_background(progress->fd))
        return;

    struct buffer line = {0};
    buffer_append_text(&line, ERASE_LINE);
    if (fraction >= 0) {
        buffer_append_char(&line, '[');
        for (int i = 0; i < BAR_WIDTH; i++)
            buffer_append_char(&line, i < (int)(fraction * BAR_WIDTH) ? '#' : '.');
        buffer_append_text(&line, "] ");
    }
    char *text = FORMAT_ARGUMENTS(format);
    buffer_append_text(&line, text);
    free(text);

    struct winsize window;
    if (ioctl(progress->fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        buffer_truncate(&line, strlen(ERASE_LINE) + window.ws_col - 1);
    if (write(progress->fd, line.data, line.length) > 0)
        progress->visible = true;
    buffer_free(&line);
}

void progress_erase(struct progress *progress)
{
    if (progress->visible && write(progress->fd, ERASE_LINE, strlen(ERASE_LINE)) > 0)
        progress->visible = false;
}

void progress_end(struct progress *progress)
{
    progress_erase(progress);
    if (progress->fd >= 0)
        close(progress->fd);
    progress->fd = -1;
}
