/* The whole screen: the current pane, and the lines above and below it. */
#ifndef WALLPROF_TUI_PANES_SCREEN_H
#define WALLPROF_TUI_PANES_SCREEN_H

#include "tui/model/viewer.h"

/* For viewer_open(). */
extern const struct pane *const all_panes[PANE_COUNT];

/* Gives the canvas the size of the viewer's layout. Scrolls as needed to show the selection. */
void screen_draw(struct viewer *viewer, struct canvas *canvas);

#endif
