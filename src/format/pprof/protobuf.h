/* Enough of protobuf's encoding for pprof. A message is a buffer of fields. */
#ifndef WALLPROF_FORMAT_PPROF_PROTOBUF_H
#define WALLPROF_FORMAT_PPROF_PROTOBUF_H

#include <stdint.h>

#include "base/buffer.h"

/* A bare number, as in a packed list. */
void protobuf_varint(struct buffer *out, uint64_t number);
/* Adds nothing for 0, which is what a missing field means. */
void protobuf_number(struct buffer *out, unsigned field, uint64_t number);
void protobuf_bytes(struct buffer *out, unsigned field, const char *bytes, size_t length);
/* Adds a message or a packed list, and empties `inner` for the next one. */
void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner);

#endif
