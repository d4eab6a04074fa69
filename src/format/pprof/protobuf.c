#include "format/pprof/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

void protobuf_varint(struct buffer *out, uint64_t number)
{
    unsigned char bytes[10];
    size_t count = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[count++] = (unsigned char)(number | 0x80);
    bytes[count++] = (unsigned char)number;
    buffer_append(out, bytes, count);
}

void protobuf_number(struct buffer *out, unsigned field, uint64_t number)
{
    if (!number)
        return;
    protobuf_varint(out, field << 3 | WIRE_VARINT);
    protobuf_varint(out, number);
}

void protobuf_bytes(struct buffer *out, unsigned field, const char *bytes, size_t length)
{
    protobuf_varint(out, field << 3 | WIRE_BYTES);
    protobuf_varint(out, length);
    buffer_append(out, bytes, length);
}

void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    protobuf_bytes(out, field, inner->data, inner->length);
    buffer_truncate(inner, 0);
}
