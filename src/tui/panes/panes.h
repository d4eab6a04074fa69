/* The panes that there are. */
#ifndef WALLPROF_TUI_PANES_PANES_H
#define WALLPROF_TUI_PANES_PANES_H

#include "tui/model/pane.h"

extern const struct pane tree_pane, inverted_pane, functions_pane, flame_pane, timeline_pane;
extern const struct pane locks_pane, help_pane, info_pane;

#endif
