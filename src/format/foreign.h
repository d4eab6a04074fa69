/* Files that people give by mistake, told apart so that the error can say what they are. */
#ifndef WALLPROF_FORMAT_FOREIGN_H
#define WALLPROF_FORMAT_FOREIGN_H

#include "format/io/byte_stream.h"

/* Whether a file that starts so is known not to be a readable profile. If so, `error` says why. */
bool foreign_recognize(struct bytes head, struct error *error);

#endif
