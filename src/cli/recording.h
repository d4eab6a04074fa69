/* The steps of a recording, in their order. Each reports its own failure, and sets `failed`. */
#ifndef WALLPROF_CLI_RECORDING_H
#define WALLPROF_CLI_RECORDING_H

#include "cli/backup.h"
#include "cli/save_offer.h"

/* Starts as {.options = ...}. */
struct recording {
    struct options options;
    char *core_path;   /* NULL without --gcore */
    char *live_output; /* where --live saves if there is no -o */
    struct profile *base, *profile;
    struct recorder *recorder;
    struct backup backup;
    struct save_offer offer;
    bool delivered, failed;
};

/* Returns false. */
bool recording_fail(struct recording *recording, const struct error *error);

/* Finds what can be found wrong without touching the target. */
bool recording_prepare(struct recording *recording);
bool recording_open(struct recording *recording);
/* Returns whether there are samples. Having none is left for the caller to explain. */
bool recording_sample(struct recording *recording);
void recording_explain_no_samples(struct recording *recording);

/* Saves the profile if it goes to a file, then takes the core or makes the bundle. */
void recording_save(struct recording *recording);
/* Lets go of the target for good. */
void recording_close(struct recording *recording);
/* Delivers the profile if it goes to the viewer or to stdout. Gives the signals back, unless the
 * viewer offers to save it. */
void recording_show(struct recording *recording);
void recording_free(struct recording *recording);

#endif
