/* The rows of the Why pane: the findings' texts, numbered and wrapped. */
#ifndef WALLPROF_TUI_MODEL_WHY_LINES_H
#define WALLPROF_TUI_MODEL_WHY_LINES_H

#include "analysis/findings.h"
#include "tui/terminal/canvas.h"

enum why_line_kind {
    LINE_HEAD,    /* of a finding's first line */
    LINE_CAUSE,   /* of a further one */
    LINE_CLOSING, /* after all findings */
};

struct why_line {
    char *text;
    enum why_line_kind kind;
    int finding; /* its index; for a closing line that of the last, or 0 */
};

/* Starts as {0}. It is good for one set of findings. */
struct why_lines {
    struct why_line *items;
    size_t count, capacity;
    int width;
};

/* Makes the lines, unless they were made for this width. */
void why_lines_update(struct why_lines *lines, const struct findings *findings,
                      const struct canvas *canvas, int width);
/* Leaves them as {0}. */
void why_lines_free(struct why_lines *lines);

struct line_span {
    int first, end;
};

/* The lines that have this `finding`. */
struct line_span why_lines_of(const struct why_lines *lines, int finding);

#endif
