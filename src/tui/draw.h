/* The whole screen: the current pane, and the lines above and below it. */
#ifndef WALLPROF_TUI_DRAW_H
#define WALLPROF_TUI_DRAW_H

#include "tui/viewer.h"

/* For viewer_open(). */
extern const struct pane *const all_panes[PANE_COUNT];

/* Gives the canvas the size of the viewer's layout. Scrolls as needed to show the selection. */
void draw_viewer(struct viewer *viewer, struct canvas *canvas);

#endif
