/* Opens the curses viewer, in the builds that have one. */
#ifndef WALLPROF_CLI_VIEWER_H
#define WALLPROF_CLI_VIEWER_H

#include "cli/save_offer.h"

bool viewer_is_usable(void);

/* A recording that is still growing. */
struct viewer_feed {
    pid_t pid; /* the target's */
    /* A newer snapshot, which the caller then owns, or NULL. Never blocks. */
    struct profile *(*refresh)(void *context, bool *finished);
    /* Called around a stop for Ctrl-Z. */
    void (*suspend)(void *context);
    void (*resume)(void *context);
    void *context;
};

/* Shows `profile`, or else `feed`, until the user quits. `base` may be NULL. With an `offer`,
 * quitting asks whether to save the recording, and leaves the answer there. */
bool viewer_show(const struct options *options, const struct profile *profile,
                 const struct profile *base, const struct viewer_feed *feed,
                 struct save_offer *offer, struct error *error);

#endif
