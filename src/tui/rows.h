/* An outline as rows on the screen: which are visible, and what the tree's keys do. */
#ifndef WALLPROF_TUI_ROWS_H
#define WALLPROF_TUI_ROWS_H

#include "tui/keys.h"
#include "tui/outline.h"

/* Starts as {0}; the owner frees `nodes`. */
struct rows {
    node_id *nodes; /* from the top */
    int count;
    /* Where one thread fills the screen, the last rows are given to the threads after it, so that
     * they stay visible. A row of node 0 then marks the gap. */
    int gap; /* that row, or `count` */
};

/* Scrolls as needed to show the cursor. The outline must have one. */
void rows_lay_out(struct rows *rows, struct outline *outline, int height);
/* Carries out a key of the tree pane. */
void rows_act(struct rows *rows, struct outline *outline, enum action action, int height);
/* To be called when the cursor has jumped since the layout: scrolls only if it is off screen. */
void rows_follow_jump(const struct rows *rows, struct outline *outline, int height);

#endif
