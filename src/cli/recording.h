/* The steps of a recording, in their order. Each reports its own failure, and sets `failed`. */
#ifndef WALLPROF_CLI_RECORDING_H
#define WALLPROF_CLI_RECORDING_H

#include "cli/output.h"

/* Starts as {.options = ..., .record = ...}. */
struct recording {
    const struct options *options;
    struct record_options record; /* gains the pid and the engine once these are known */
    struct output output;
    char *core_path;   /* NULL without --gcore */
    char *live_output; /* where --live saves if there is no -o */
    struct profile *profile;
    struct recorder *recorder;
    struct backup backup;
    struct save_offer offer;
    bool written, failed;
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
/* Detaches from the target. */
void recording_close(struct recording *recording);
/* Outputs the profile if it goes to the viewer or to stdout. Stops catching signals, unless the
 * viewer offers to save it. */
void recording_show(struct recording *recording);
void recording_free(struct recording *recording);

#endif
