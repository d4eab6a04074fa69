/* Signals while the viewer runs. They may arrive on any thread. */
#ifndef WALLPROF_TUI_TERMINAL_SIGNALS_H
#define WALLPROF_TUI_TERMINAL_SIGNALS_H

#include "tui/terminal/tty.h"

enum signal_event {
    SIGNAL_QUIT = 1 << 0,
    SIGNAL_SUSPEND = 1 << 1,
    SIGNAL_REDRAW = 1 << 2, /* a new size, or the end of a stop */
};

/* Installs the handlers. Returns a descriptor that is readable when a signal has come, or -1. */
int signals_begin(void);
/* Puts back the handlers and the mask that were there, but ignores a SIGHUP that would kill. */
void signals_end(void);

/* The events since the last call. */
unsigned signals_take(void);
/* Has a crash or exit() restore this terminal; NULL for none. */
void signals_guard(const struct tty *tty);
/* Stops the process as Ctrl-Z would, and returns when it goes on. */
void signals_stop_process(void);

#endif
