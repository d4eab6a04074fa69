#include "via/packet.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

void packet_append(struct buffer *out, enum packet_kind kind, const void *bytes, size_t length)
{
    uint32_t size = htobe32((uint32_t)length);
    buffer_append_char(out, (char)kind);
    buffer_append(out, &size, sizeof size);
    buffer_append(out, bytes, length);
}

void packet_append_text(struct buffer *out, enum packet_kind kind, const char *text)
{
    packet_append(out, kind, text, strlen(text));
}

bool packet_peek(const struct buffer *input, struct packet *packet)
{
    if (input->length < PACKET_HEADER)
        return false;
    uint32_t size = 0;
    memcpy(&size, input->data + 1, sizeof size);
    *packet = (struct packet){input->data[0], input->data + PACKET_HEADER, be32toh(size)};
    if (packet->length > LARGEST_PACKET)
        *packet = (struct packet){.bytes = ""};
    return input->length - PACKET_HEADER >= packet->length;
}
