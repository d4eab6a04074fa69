/* The full-screen viewer. It is built only with HAVE_CURSES. */
#ifndef WALLPROF_TUI_TUI_H
#define WALLPROF_TUI_TUI_H

#include "tui/model/setup.h"

/* Tells whether stdout is a terminal that can show the viewer, with a keyboard. Prints nothing. */
bool tui_usable(void);

/* Returns true when the user quits, on a signal that would end the process, or when the terminal
 * is gone; false if the viewer cannot start, as when the options ask what the profile lacks.
 * Handles these signals, SIGTSTP and SIGWINCH meanwhile, on whichever thread they arrive, and
 * then puts the old handlers back. The terminal is restored on exit() and on a crash too.
 * What is written to stderr meanwhile is held back until then, if stderr is a terminal. */
bool tui_run(const struct tui_setup *setup, struct error *error);

#endif
