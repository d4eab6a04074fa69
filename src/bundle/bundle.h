/* --bundle: all that a support case needs, in one archive. */
#ifndef WALLPROF_BUNDLE_BUNDLE_H
#define WALLPROF_BUNDLE_BUNDLE_H

#include "bundle/contents.h"
#include "format/io/byte_stream.h"

/* Just before the sampling: starts the steps that can go on during it. What the options point to,
 * and the recorder, must outlive the result. */
NEVER_NULL struct bundle *bundle_begin(const struct bundle_options *options,
                                       struct recorder *recorder);

/* Takes the steps that follow a recording, and writes the archive with mode 0600. A step that
 * fails is reported, and only a failure of the archive itself, or of the core if that is all
 * that was asked for, returns false. After a request to stop, it packs what is done. */
bool bundle_make(struct bundle *self, const struct profile *profile, struct error *error);

/* Ends any step that still goes on, and removes the unpacked files. Accepts NULL. */
void bundle_free(struct bundle *self);

/* Whether an input that starts so is an archive. */
bool bundle_sniff(struct bytes head);

/* An input_reader for the profile in a bundle. Nothing is written to disk. */
struct profile *bundle_read(struct byte_stream *input, void *unused, struct error *error);

#endif
