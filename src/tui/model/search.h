/* The search prompt, and what matches it. Each pane walks its own rows. */
#ifndef WALLPROF_TUI_MODEL_SEARCH_H
#define WALLPROF_TUI_MODEL_SEARCH_H

#include "tui/model/viewer.h"

/* Prompts for a text, and goes to its first match. */
void search_ask(struct viewer *viewer);
/* Goes to the next (+1) or previous (-1) match, or says that there is none. */
void search_again(struct viewer *viewer, int direction);
/* Call it when `short_names` changes. */
void search_clear_cache(struct viewer *viewer);

/* Whether a text holds what is searched for. Case matters only if that has a capital. */
bool search_matches_text(const struct viewer *viewer, const char *text);
/* The same for a name as it is shown, cached. A name_test, whose context is the viewer. */
bool search_matches(void *context, string_id name);

/* A pane's `find`, for those that show the tree. */
bool search_tree(struct viewer *viewer, void *state, int direction);

#endif
