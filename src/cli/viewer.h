/* Opens the curses viewer, in the builds that have one, and saves what the user asks it to. */
#ifndef WALLPROF_CLI_VIEWER_H
#define WALLPROF_CLI_VIEWER_H

#include "cli/options.h"
#include "tui/model/setup.h"

/* The context of the viewer's callbacks. */
struct viewer_context {
    const struct options *options;
    pid_t pid;  /* of the recording's target; 0 with -i */
    void *live; /* for the callbacks of --live */
    /* The answer to the offer to save a recording. With neither, the default path is used. */
    char *save_path; /* the owner frees it */
    bool declined;
};

bool viewer_is_usable(void);

/* Runs until the user quits. `setup` gives the view's options, and the profiles or the callbacks of
 * --live; the rest of it is filled in here. For a finished recording, quitting asks whether to save
 * it. */
bool viewer_show(struct viewer_context *viewer, struct tui_setup setup, struct error *error);

/* Saves the whole recording unless the user has declined, and says where. */
bool viewer_save_recording(struct viewer_context *viewer, const struct profile *profile,
                           struct error *error);

#endif
