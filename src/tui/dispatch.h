/* Routes each key and mouse event to the prompt, an action or the current pane. */
#ifndef WALLPROF_TUI_DISPATCH_H
#define WALLPROF_TUI_DISPATCH_H

#include "tui/model/viewer.h"

void dispatch_input(struct viewer *viewer, struct input input);

#endif
