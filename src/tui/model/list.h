/* A scrolling list of rows with a cursor. */
#ifndef WALLPROF_TUI_MODEL_LIST_H
#define WALLPROF_TUI_MODEL_LIST_H

#include "tui/model/keys.h"
#include "tui/terminal/canvas.h"

/* Starts as {0}. */
struct list {
    int cursor, count;
    int top; /* the first row on the screen */
    struct area area;
};

/* How many rows an action moves by, upwards if negative; 0 if it is not a move. */
int list_distance(enum action action, int height);

/* Sets the area and the count, which the rest need, and scrolls to show the cursor. */
void list_lay_out(struct list *list, struct area area, int count);
void list_move(struct list *list, enum action action);
/* The row under the mouse, or -1. */
int list_row_at(const struct list *list, struct input input);

/* Handles a click in a pane of several lists: selects the row under the mouse, and gives its list
 * the focus. Returns true if it had both already. */
bool lists_click(struct list *lists, int count, int *focus, struct input input);

/* The row that is `steps` rows after the cursor, or before it, wrapping around at the ends. */
static inline int list_wrap(const struct list *list, int steps)
{
    return ((list->cursor + steps) % list->count + list->count) % list->count;
}

/* Whether a row exists and is on the screen. */
static inline bool list_shows(const struct list *list, int row)
{
    return row < list->count && row >= list->top && row < list->top + list->area.height;
}

#endif
