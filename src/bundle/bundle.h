/* --bundle: all that a support case needs, in one archive. */
#ifndef WALLPROF_BUNDLE_BUNDLE_H
#define WALLPROF_BUNDLE_BUNDLE_H

#include "bundle/contents.h"
#include "format/io/byte_stream.h"

/* Takes the steps that follow a recording, and writes the archive with mode 0600. A step that
 * fails is reported, and only a failure of the archive itself, or of the core if that is all
 * that was asked for, returns false. After a request to
 * stop, it packs what is done. */
bool bundle_make(const struct bundle_options *options, struct recorder *recorder,
                 const struct profile *profile, struct error *error);

/* Whether an input that starts so is an archive. */
bool bundle_sniff(struct bytes head);

/* An input_reader for the profile in a bundle. Nothing is written to disk. */
struct profile *bundle_read(struct byte_stream *input, void *unused, struct error *error);

#endif
