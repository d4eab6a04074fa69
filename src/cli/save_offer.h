/* The viewer's offer to save a recording that has no -o. It is saved unless the user declines. */
#ifndef WALLPROF_CLI_SAVE_OFFER_H
#define WALLPROF_CLI_SAVE_OFFER_H

#include "cli/options.h"

/* Starts as {.pid = ...}, which is no answer. */
struct save_offer {
    pid_t pid;  /* the target's */
    char *path; /* the user's choice, which the offer's owner frees */
    bool declined;
};

/* wallprof-PID.data, or with a number added, so that no file has that name. The caller frees it. */
char *save_offer_default_path(pid_t pid);

/* Takes the user's answer: a path, which must be writable, or NULL for no. */
bool save_offer_answer(struct save_offer *offer, const char *path, struct error *error);

/* Saves the whole profile as answered, or with no answer to the default path, and says where. */
bool save_offer_save(const struct save_offer *offer, const struct options *options,
                     const struct profile *profile, struct error *error);

#endif
