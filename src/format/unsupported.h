/* Files that people give by mistake, told apart so that the error can say what they are. */
#ifndef WALLPROF_FORMAT_UNSUPPORTED_H
#define WALLPROF_FORMAT_UNSUPPORTED_H

#include "format/io/byte_stream.h"

/* Whether a file that starts so is known not to be a readable profile. If so, `error` says why. */
bool unsupported_sniff(struct bytes head, struct error *error);

#endif
