/* Draws the timeline. */
#ifndef WALLPROF_TUI_PANES_TIMELINE_PICTURE_H
#define WALLPROF_TUI_PANES_TIMELINE_PICTURE_H

#include "tui/model/list.h"
#include "tui/model/time_grid.h"

/* The part of the body in which time is drawn; the names are to its left. */
struct area timeline_time_area(const struct viewer *viewer, const struct lazy_tree *tree);
/* The rows of the body that are left for threads, between the marks and the legend. */
struct area timeline_rows_area(const struct time_grid *grid);

/* Fills the heading and the body. `rows` is laid out in that area. */
void timeline_draw(struct canvas *canvas, struct time_grid *grid, const struct list *rows,
                   struct columns picked);

#endif
