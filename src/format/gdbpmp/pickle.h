/* The subset of Python's pickle that gdbpmp's files use. */
#ifndef WALLPROF_FORMAT_GDBPMP_PICKLE_H
#define WALLPROF_FORMAT_GDBPMP_PICKLE_H

#include <stdio.h>

#include "format/gdbpmp/objects.h"
#include "format/io/byte_stream.h"

/* Reads up to and including the STOP opcode, as data only: nothing is ever called. */
bool pickle_read(struct byte_stream *input, struct objects *objects, struct error *error);

/* Writes the dict of threads and STOP in protocol 2; the caller has written PROTO. What gdbpmp
 * could not print is adapted: names, fractions and very deep stacks. */
void pickle_write(FILE *out, const struct profile *profile);

#endif
