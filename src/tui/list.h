/* A cursor in a list of rows. */
#ifndef WALLPROF_TUI_LIST_H
#define WALLPROF_TUI_LIST_H

#include <stdlib.h>

#include "tui/canvas.h"
#include "tui/keys.h"

/* Starts as {0}. */
struct list {
    int cursor;
    int top; /* the first row on the screen */
};

/* How many rows an action moves by, upwards if negative; 0 if it is not a move. */
static inline int list_distance(enum action action, int height)
{
    enum {
        ALL = 1 << 30
    };
    int page = height > 1 ? height - 1 : 1;
    switch (action) {
    case ACTION_UP:
        return -1;
    case ACTION_DOWN:
        return 1;
    case ACTION_PAGE_UP:
        return -page;
    case ACTION_PAGE_DOWN:
        return page;
    case ACTION_FIRST:
        return -ALL;
    case ACTION_LAST:
        return ALL;
    default:
        return 0;
    }
}

/* Keeps the cursor in the list and on the screen. */
static inline void list_settle(struct list *list, int count, int height)
{
    list->cursor = clamp(list->cursor, 0, count - 1);
    list->top = clamp(list->top, list->cursor - height + 1, list->cursor);
    list->top = clamp(list->top, 0, count - height);
}

static inline void list_move(struct list *list, enum action action, int count, int height)
{
    int distance = list_distance(action, height);
    list->cursor += distance;
    if (abs(distance) > 1)
        list->top += distance;
    list_settle(list, count, height);
}

/* The row that is `steps` rows after the cursor, or before it, going round at the ends. */
static inline int list_round(const struct list *list, int steps, int count)
{
    return ((list->cursor + steps) % count + count) % count;
}

#endif
