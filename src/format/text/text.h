/* Stacks that other tools wrote as text. */
#ifndef WALLPROF_FORMAT_TEXT_TEXT_H
#define WALLPROF_FORMAT_TEXT_TEXT_H

#include "format/io/byte_stream.h"
#include "profile/profile.h"

/* Reads whichever dialect the text is in. What it skips is told in a message and in the profile's
 * notes. Input with no stack in it is an error that lists every format that wallprof reads. */
struct profile *text_read(struct byte_stream *input, struct error *error);

#endif
