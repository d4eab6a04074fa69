/* -i core.PID: a core's threads as one sample. */
#ifndef WALLPROF_CORE_POSTMORTEM_H
#define WALLPROF_CORE_POSTMORTEM_H

#include "format/io/byte_stream.h"
#include "record/recorder.h"

bool postmortem_sniff(struct bytes head);

/* `path` is NULL if the core is not a plain file, which is an error. The profile has the names that
 * a recording would have. Returns NULL with an error that does not name the file. */
struct profile *postmortem_read(const char *path, const struct record_options *options,
                                struct error *error);

#endif
