/* The full-screen viewer. It is built only with HAVE_CURSES. */
#ifndef WALLPROF_TUI_TUI_H
#define WALLPROF_TUI_TUI_H

#include "profile/view/view.h"

/* All of it belongs to the caller, and must last until tui_run() returns. */
struct tui_setup {
    const struct profile *profile; /* NULL if `refresh` is set */
    const struct profile *base;    /* to compare with, or NULL */
    struct view_options options;   /* to begin with; the viewer adds `group` and `short_names` */
    const char *title;
    bool color;
    bool locks; /* begin on the locks pane */

    /* Saves the view in the format that the path's ending names. */
    bool (*export)(void *context, const struct view *view, const char *path, struct error *error);
    /* For a recording that is saved nowhere, else NULL: the path that quitting offers to save it
     * to. */
    const char *offered_path;
    /* Gets the user's answer to that: a path, or NULL to discard the recording. If it fails, the
     * viewer stays open. It is not called when a signal or a hang-up ends the viewer. */
    bool (*answer_offer)(void *context, const char *path, struct error *error);
    /* For a recording under way, else NULL. Called a few times a second, and must not block.
     * Returns a newer snapshot, which the viewer frees, or NULL. Sets `*finished` along with or
     * after the last snapshot, and is then not called again. */
    struct profile *(*refresh)(void *context, bool *finished);
    /* Called before the process stops for Ctrl-Z, and when it goes on. May be NULL. */
    void (*before_suspend)(void *context);
    void (*after_suspend)(void *context);
    void *context;
};

/* Tells whether stdout is a terminal that can show the viewer, with a keyboard. Prints nothing. */
bool tui_usable(void);

/* Returns true when the user quits, on a signal that would end the process, or when the terminal
 * is gone; false if the viewer cannot start, as when the options ask what the profile lacks.
 * Handles these signals, SIGTSTP and SIGWINCH meanwhile, on whichever thread they arrive, and
 * then puts the old handlers back. The terminal is restored on exit() and on a crash too.
 * What is written to stderr meanwhile is held back until then, if stderr is a terminal. */
bool tui_run(const struct tui_setup *setup, struct error *error);

#endif
