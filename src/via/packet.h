/* What two wallprofs say to each other: a letter, a length in four bytes, and that many bytes. */
#ifndef WALLPROF_VIA_PACKET_H
#define WALLPROF_VIA_PACKET_H

#include "base/buffer.h"

enum packet_kind {
    /* To the server. */
    PACKET_ARGUMENT = 'a',
    PACKET_TERMINAL = 't',    /* the user's stderr is one, of this many columns */
    PACKET_WANT_CORE = 'c',   /* as a file of its own */
    PACKET_WANT_BUNDLE = 'b', /* with this ending */
    PACKET_START = 's',
    PACKET_INTERRUPT = 'i',
    /* From it. */
    PACKET_STDERR = 'M',
    PACKET_HEARTBEAT = 'H',
    PACKET_FILE = 'F', /* an `artifact`, a space and its size; data and holes follow up to that */
    PACKET_DATA = 'D',
    PACKET_HOLE = 'Z', /* this many zeros */
    PACKET_EXIT = 'X', /* with this status */
};

/* The server names no file: the client alone decides where each goes. */
enum artifact {
    ARTIFACT_PROFILE,
    ARTIFACT_BUNDLE,
    ARTIFACT_CORE,
    ARTIFACT_COUNT,
};

enum {
    PACKET_HEADER = 5,
    LARGEST_PACKET = 1 << 20,
};

struct packet {
    int kind;
    const char *bytes;
    size_t length;
};

void packet_append(struct buffer *out, enum packet_kind kind, const void *bytes, size_t length);
void packet_append_text(struct buffer *out, enum packet_kind kind, const char *text);

/* Returns whether `input` starts with a whole packet. One that is too long has kind 0. */
bool packet_peek(const struct buffer *input, struct packet *packet);

#endif
