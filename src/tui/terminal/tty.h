/* The terminal as a device. Output to it never blocks: what it has not taken yet waits in a
 * backlog, so keys and signals are served even when nobody reads the other end. */
#ifndef WALLPROF_TUI_TERMINAL_TTY_H
#define WALLPROF_TUI_TERMINAL_TTY_H

#include <termios.h>

#include "base/buffer.h"

struct tty {
    int fd;
    struct termios modes; /* as they were found */
    struct buffer backlog;
    size_t sent;              /* how much of the backlog has gone out */
    char reset_sequence[256]; /* the bytes that undo the viewer's screen modes */
    int real_stderr;          /* while stderr is held back, else -1 */
    bool gone;
};

/* Opens the terminal that stdout goes to. Fails if there is none, or no keys can be read. */
bool tty_open(struct tty *tty);
void tty_close(struct tty *tty);

/* False for a background job, which must leave the terminal alone. */
bool tty_is_foreground(const struct tty *tty);
/* 24 by 80 if the terminal has no size. */
void tty_size(const struct tty *tty, int *height, int *width);

/* Takes keys one by one and without echo, and holds back stderr if that is a terminal. */
void tty_enter(struct tty *tty);
/* Sends the backlog, waiting a second at most, and undoes tty_enter(). */
void tty_leave(struct tty *tty);
/* The same, but async-signal-safe: it sends `reset_sequence` in place of the backlog. */
void tty_restore_in_handler(const struct tty *tty);

/* Sends what the terminal takes right now. Returns true if nothing is left. */
bool tty_flush(struct tty *tty);

#endif
