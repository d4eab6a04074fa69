/* What a pane must do. To add one: write its file, and list it in keys.h, keys.c and viewer.c. */
#ifndef WALLPROF_TUI_PANE_H
#define WALLPROF_TUI_PANE_H

#include "tui/canvas.h"
#include "tui/keys.h"

struct viewer;

/* What is selected, in words. Starts as {0}. */
struct detail {
    struct buffer name;  /* in full */
    struct buffer facts; /* weight, module, source line */
    /* These may be NULL, and are valid until the scene changes. */
    const char *thread, *file;
};

/* Each operation gets the pane's own state, which starts as zeros. All but `draw` and `act` may
 * be NULL. Nothing but `forget` and `release` is called on a tab while the view is empty. */
struct pane {
    const char *title;
    size_t state_size;
    /* The pane comes into sight. */
    void (*enter)(struct viewer *viewer, void *state);
    void (*act)(struct viewer *viewer, void *state, enum action action);
    /* A press, drag or release, in the coordinates of the screen. */
    void (*mouse)(struct viewer *viewer, void *state, struct input input);
    /* Selects the next (+1) or previous (-1) match of the search. False if there is none. */
    bool (*find)(struct viewer *viewer, void *state, int direction);
    void (*describe)(struct viewer *viewer, void *state, struct detail *detail);
    /* Fills the viewer's `heading` and `body`. */
    void (*draw)(struct viewer *viewer, void *state, struct canvas *canvas);
    /* Does a few milliseconds of what a key would have to wait for. False if nothing is left. */
    bool (*work_ahead)(struct viewer *viewer, void *state);
    /* The scene is about to be replaced: drop its ids, and note the selection by name. */
    void (*forget)(struct viewer *viewer, void *state);
    /* Frees what is left after `forget`. */
    void (*release)(void *state);
};

extern const struct pane tree_pane, inverted_pane, functions_pane, flame_pane, timeline_pane;
extern const struct pane locks_pane, help_pane, info_pane;

#endif
