/* A tree as rows on the screen: which are visible, and what the tree's keys do. */
#ifndef WALLPROF_TUI_MODEL_TREE_ROWS_H
#define WALLPROF_TUI_MODEL_TREE_ROWS_H

#include "tui/model/keys.h"
#include "tui/model/lazy_tree.h"

/* Starts as {0}; the owner frees `nodes`. */
struct tree_rows {
    node_id *nodes; /* from the top */
    int count;
    /* Where one thread fills the screen, the last rows are given to the threads after it, so that
     * they stay visible. A row of node 0 then marks the gap. */
    int gap; /* that row, or `count` */
};

/* Scrolls as needed to show the cursor. The tree must have one. */
void tree_rows_lay_out(struct tree_rows *rows, struct lazy_tree *tree, int height);
/* How many threads and processes lazy_tree_after() gives from that of `node` on. */
int tree_rows_count_after(const struct lazy_tree *tree, node_id node);
/* Carries out a key of the tree pane. */
void tree_rows_act(struct tree_rows *rows, struct lazy_tree *tree, enum action action, int height);
/* To be called when the cursor has jumped since the layout: scrolls only if it is off screen. */
void tree_rows_follow_jump(const struct tree_rows *rows, struct lazy_tree *tree, int height);

#endif
