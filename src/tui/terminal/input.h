/* Keys and mouse events, decoded from the terminal's bytes by curses. */
#ifndef WALLPROF_TUI_TERMINAL_INPUT_H
#define WALLPROF_TUI_TERMINAL_INPUT_H

#include <stdbool.h>

#define CONTROL(letter) ((letter) - 'A' + 1)

/* A key is a byte, or one of these. */
enum {
    INPUT_NONE = 0,
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 0x100,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_F3,
    INPUT_F10,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_PRESS, /* the left mouse button, as are the next two */
    INPUT_DRAG,
    INPUT_RELEASE,
};

struct input {
    int key;
    int row, column; /* of the mouse, from 0 */
};

/* Call it once, after curses has started and before any input is read. */
void input_setup(void);
/* Returns false if nothing is waiting. A sequence that means nothing here is INPUT_NONE. */
bool input_read(struct input *input);

#endif
