/* Which runs of the viewer's profile, and not of its view, hold what is searched for. */
#ifndef WALLPROF_TUI_MODEL_RUN_SEARCH_H
#define WALLPROF_TUI_MODEL_RUN_SEARCH_H

#include "tui/model/viewer.h"

/* Starts as {0}. It is good for one shown view. */
struct run_search {
    const char *text; /* the search that the rest is for, or NULL */
    bool short_names;
    uint8_t *by_name; /* 0 if not yet tested, else 1 + whether it matches */
    bool *by_stack;
};

/* Takes up the viewer's search. Returns whether that has changed. */
bool run_search_update(struct run_search *search, const struct viewer *viewer);
/* Leaves it as {0}. */
void run_search_close(struct run_search *search);

/* Whether a frame that the view shows of it matches, or the object of its wait. */
bool run_search_matches(struct run_search *search, const struct viewer *viewer,
                        const struct activity *activity);

#endif
