/* Saving the current view to a file. */
#ifndef WALLPROF_TUI_EXPORT_H
#define WALLPROF_TUI_EXPORT_H

#include "tui/viewer.h"

/* Asks for a path, and once more before it replaces a file. */
void export_ask(struct viewer *viewer);

#endif
