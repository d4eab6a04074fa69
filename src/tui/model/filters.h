/* The keys that change the view's options. */
#ifndef WALLPROF_TUI_MODEL_FILTERS_H
#define WALLPROF_TUI_MODEL_FILTERS_H

#include "tui/model/viewer.h"

/* Returns false if the action is not one of these. */
bool filters_act(struct viewer *viewer, enum action action);

#endif
