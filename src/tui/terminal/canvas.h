/* A copy of the screen in memory. All text passes through here, which is where control bytes
 * are escaped, wide characters measured, and symbols spelled in ASCII if need be. */
#ifndef WALLPROF_TUI_TERMINAL_CANVAS_H
#define WALLPROF_TUI_TERMINAL_CANVAS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
    BOX_SHADES = 3
};

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_BOLD,
    STYLE_SELECTED,
    STYLE_TAB,
    STYLE_KEY,
    STYLE_NOTICE,
    STYLE_ERROR,
    STYLE_MATCH,
    STYLE_THREAD,
    STYLE_BAR,
    STYLE_RUNNING,
    STYLE_RUNNABLE,
    STYLE_SLEEPING,
    STYLE_DISK,
    STYLE_STOPPED,
    STYLE_BLOCKED,
    STYLE_GREW,
    STYLE_SHRANK,
    /* Backgrounds for the flame graph, each the first of BOX_SHADES. */
    STYLE_BOX_WARM,
    STYLE_BOX_COOL = STYLE_BOX_WARM + BOX_SHADES,
    STYLE_BOX_PURPLE = STYLE_BOX_COOL + BOX_SHADES,
    STYLE_BOX_YELLOW = STYLE_BOX_PURPLE + BOX_SHADES,
    STYLE_BOX_GREY = STYLE_BOX_YELLOW + BOX_SHADES,
    STYLE_COUNT = STYLE_BOX_GREY + BOX_SHADES,
};

struct cell {
    uint32_t character; /* 0 in the right half of a wide one */
    uint32_t accent;    /* a combining character, or 0 */
    enum style style;
    int key; /* what a click here stands for, or 0 */
};

/* Starts as {0}, with `unicode` set if the locale is UTF-8. */
struct canvas {
    bool unicode;
    int height, width;
    struct cell *cells;
};

struct area {
    int top, left, height, width;
};

/* Writes along one row. It clips to `end`, and to the canvas. */
struct pen {
    struct canvas *canvas;
    int row, column, end;
    int key; /* given to the cells that it writes */
};

static inline int clamp(int value, int low, int high)
{
    if (value > high)
        value = high;
    return value < low ? low : value;
}

static inline bool area_holds(struct area area, int row, int column)
{
    return row >= area.top && row < area.top + area.height && column >= area.left &&
           column < area.left + area.width;
}

/* Blanks it, at a new size. */
void canvas_reset(struct canvas *canvas, int height, int width);
void canvas_free(struct canvas *canvas);

/* NULL outside the canvas. */
struct cell *canvas_cell(const struct canvas *canvas, int row, int column);
/* The columns that a text would take. */
int canvas_measure(const struct canvas *canvas, const char *text);
/* Fills an area with a text, row by row, and cuts what is left. */
void canvas_wrap(struct canvas *canvas, struct area area, enum style style, const char *text);
/* How many bytes of a printable text go on a row, breaking after a space where there is one. */
size_t canvas_fit(const struct canvas *canvas, const char *text, int width);

/* A pen for a row of an area, counted from the area's top. */
struct pen canvas_pen(struct canvas *canvas, struct area area, int row);
/* Splits off the next `width` columns as a new pen. */
struct pen pen_take(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->column;
}

/* A text that is too long ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes at the right end, which then moves left. Writes nothing unless all of it fits. */
bool pen_right(struct pen *pen, enum style style, const char *text);
/* `symbol` is one column wide. */
void pen_repeat(struct pen *pen, enum style style, const char *symbol, int count);
/* Restyles all that is still ahead of the pen. */
void pen_paint(const struct pen *pen, enum style style);

#endif
