/* Navigation in a tree: moving, opening, zooming and searching. */
#ifndef WALLPROF_TUI_MODEL_BROWSE_H
#define WALLPROF_TUI_MODEL_BROWSE_H

#include "tui/model/lazy_tree.h"

/* The row after (+1) or before (-1) a node, among those that are open and within the zoom; or 0. */
node_id browse_step(struct lazy_tree *tree, node_id node, int direction);
/* The first (-1) or last (+1) such row, or 0. */
node_id browse_end(struct lazy_tree *tree, int direction);

/* Puts the cursor on a node, opening and zooming out as far as is needed to show it. */
void browse_select(struct lazy_tree *tree, node_id node);
/* Opens a node, and what follows it up to the next fork. */
void browse_open(struct lazy_tree *tree, node_id node);
/* Opens the heaviest path from a node, or in a diff the most changed. Returns its end. */
node_id browse_open_hot_path(struct lazy_tree *tree, node_id node);
/* Closing also zooms out and moves the cursor to its thread or process. */
void browse_open_all(struct lazy_tree *tree, bool open);

/* Shows only a node and what is below it. */
void browse_zoom(struct lazy_tree *tree, node_id node);
/* Returns to the previous zoom. False if the tree is not zoomed. */
bool browse_zoom_out(struct lazy_tree *tree);

/* The next node after the cursor whose name passes the test, open or not, wrapping around at the
 * end; or 0. */
node_id browse_find(struct lazy_tree *tree, int direction, name_test *test, void *context);

/* Selects a thread, and opens its hot path, or if the tree is inverted its first level. For a
 * process, that is its first thread. */
void browse_show_thread(struct lazy_tree *tree, node_id thread);
/* The same, and closes what it leaves. Does nothing for 0, or the cursor's thread. */
void browse_switch_thread(struct lazy_tree *tree, node_id thread);
/* Selects the node of a stack of `profile` in a thread, by its names, or else the deepest that is
 * there; and opens the hot path below. The tree must not be inverted. */
void browse_show_stack(struct lazy_tree *tree, node_id thread, const struct profile *profile,
                       stack_id stack);
/* Switches to the next (+1) or previous (-1) thread. */
void browse_next_thread(struct lazy_tree *tree, int direction);

/* Gives a new tree the open nodes, zoom and cursor of an old one, matched by name. Returns
 * false if the thread that the cursor was in is gone. */
bool browse_copy_state(struct lazy_tree *to, const struct lazy_tree *from);

#endif
