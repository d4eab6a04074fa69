/* Saving the current view, or the whole recording, to a file. */
#ifndef WALLPROF_TUI_MODEL_EXPORT_H
#define WALLPROF_TUI_MODEL_EXPORT_H

#include "tui/model/viewer.h"

/* Asks for a path, and once more before it replaces a file. */
void export_ask(struct viewer *viewer);

/* Asks whether to save the recording, and where, and then quits. */
void export_offer_saving(struct viewer *viewer);

#endif
