/* Curses: from a canvas to the terminal. */
#ifndef WALLPROF_TUI_TERMINAL_DISPLAY_H
#define WALLPROF_TUI_TERMINAL_DISPLAY_H

#include "base/error.h"
#include "tui/terminal/canvas.h"
#include "tui/terminal/tty.h"

struct display;

/* Whether terminfo knows TERM, as a terminal that can move its cursor. */
bool display_supported(void);

/* Sends nothing yet. The tty must outlive the display. Returns NULL on failure. */
struct display *display_open(struct tty *tty, bool color, struct error *error);
void display_close(struct display *display);

/* Take over the screen, and give it back. Either does nothing if that is done already. */
void display_enter(struct display *display);
void display_leave(struct display *display);

/* Puts what differs from the last screen, or all of it, in the tty's backlog. */
void display_show(struct display *display, const struct canvas *canvas, bool all);

#endif
