/* Navigation in an outline: moving, opening, zooming and searching. */
#ifndef WALLPROF_TUI_BROWSE_H
#define WALLPROF_TUI_BROWSE_H

#include "tui/outline.h"

/* The row after (+1) or before (-1) a node, among those that are open and within the zoom; or 0. */
node_id browse_step(struct outline *outline, node_id node, int direction);
/* The first (-1) or last (+1) such row, or 0. */
node_id browse_end(struct outline *outline, int direction);

/* Puts the cursor on a node, opening and zooming out as far as is needed to show it. */
void browse_select(struct outline *outline, node_id node);
/* Opens a node, and what follows it up to the next fork. */
void browse_open(struct outline *outline, node_id node);
/* Opens the heaviest path from a node, or in a diff the most changed. Returns its end. */
node_id browse_open_hot_path(struct outline *outline, node_id node);
/* Closing also zooms out and moves the cursor to its thread. */
void browse_open_all(struct outline *outline, bool open);

/* Shows only a node and what is below it. */
void browse_zoom(struct outline *outline, node_id node);
/* Returns to the previous zoom. False if the tree is not zoomed. */
bool browse_zoom_out(struct outline *outline);

/* The next node after the cursor whose name passes the test, open or not, wrapping around at the
 * end; or 0. */
node_id browse_find(struct outline *outline, int direction, name_test *test, void *context);

/* The node of a thread, or of the pool that it is in; or 0. `tid` may be 0. */
node_id browse_find_thread(const struct outline *outline, const char *name, int32_t tid);

/* Selects a thread, and opens its hot path, or if the outline is inverted its first level. */
void browse_show_thread(struct outline *outline, node_id thread);
/* Shows the next (+1) or previous (-1) thread, and closes the one that it leaves. */
void browse_next_thread(struct outline *outline, int direction);
/* Shows the thread that is selected in the other outline of a scene, unless it is there. */
void browse_follow_thread(struct outline *outline, const struct outline *other);

/* Gives a new outline the open nodes, zoom and cursor of an old one, matched by name. Returns
 * false if the thread that the cursor was in is gone. */
bool browse_copy_state(struct outline *to, const struct outline *from);

#endif
