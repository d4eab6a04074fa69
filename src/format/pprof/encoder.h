/* Writes pprof's protobuf, uncompressed. */
#ifndef WALLPROF_FORMAT_PPROF_ENCODER_H
#define WALLPROF_FORMAT_PPROF_ENCODER_H

#include <stdio.h>

#include "profile/profile.h"

/* The same for all samples of a file. */
struct pprof_settings {
    double count_scale;         /* 0 if the weights are times, and there is nothing to count */
    double nanoseconds;         /* for a weight of 1; 0 if unknown */
    size_t max_label, max_text; /* in bytes; a longer one loses its end */
};

/* For that profile's weights, with no text cut. */
struct pprof_settings pprof_settings_for(const struct profile *profile);

/* One with an empty text is left out. */
struct pprof_label {
    const char *key, *text;
};

struct pprof_encoder;

/* Writes the profile's metadata, notes and modules. The profile must outlive the encoder. */
NEVER_NULL struct pprof_encoder *pprof_begin(FILE *out, const struct profile *profile,
                                             const struct pprof_settings *settings);
/* A stack with a frame from --waits also gets the label "wait". */
void pprof_add_sample(struct pprof_encoder *encoder, stack_id stack, double weight,
                      const struct pprof_label *labels, size_t label_count);
/* Frees the encoder, and leaves the stream open. */
void pprof_end(struct pprof_encoder *encoder);

#endif
