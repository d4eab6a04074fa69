/* Curses: from the terminal's bytes to keys and mouse events. Needs an open display. */
#ifndef WALLPROF_TUI_TERMINAL_KEYBOARD_H
#define WALLPROF_TUI_TERMINAL_KEYBOARD_H

#include <stdbool.h>

#include "tui/terminal/input.h"

/* Call it once, after curses has started. */
void keyboard_setup(void);
/* Returns false if nothing is waiting. A sequence that means nothing here is INPUT_NONE. */
bool keyboard_read(struct input *input);

#endif
