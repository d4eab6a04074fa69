/* A stream of bytes from a file, stdin or any descriptor, with gzip undone on the way. Its
 * errors do not name the file: the loader puts the name before every reader's error. */
#ifndef WALLPROF_FORMAT_IO_BYTE_STREAM_H
#define WALLPROF_FORMAT_IO_BYTE_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* some editors add it */

enum {
    BYTE_STREAM_PEEK_SIZE = 64 * 1024
};

struct byte_stream;

/* Bytes that belong to someone else. No NUL follows them. */
struct bytes {
    const char *data;
    size_t length;
};

bool bytes_start_with(struct bytes bytes, const char *text);
bool bytes_contain(struct bytes bytes, const char *text);

/* All but the first `count`, which must be there. */
static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
    return (struct bytes){bytes.data + count, bytes.length - count};
}

/* "-" is stdin. Returns NULL on failure. */
struct byte_stream *byte_stream_open(const char *path, struct error *error);
/* Reads from where `fd` stands, and never closes it. `name` is for messages. If `fd` does not
 * block, a wait of `timeout` nanoseconds for data is an error with the code EAGAIN. */
struct byte_stream *byte_stream_from_fd(int fd, int64_t timeout, const char *name,
                                        struct error *error);
/* Reads from memory, which must outlive the stream. */
struct byte_stream *byte_stream_from_bytes(struct bytes bytes, const char *name,
                                           struct error *error);
/* Undoes gzip from here on, if that is what follows. A new stream has done so for its start. */
bool byte_stream_unpack(struct byte_stream *stream, struct error *error);
/* Accepts NULL. */
void byte_stream_close(struct byte_stream *stream);

/* The path as given, or "standard input". */
const char *byte_stream_name(const struct byte_stream *stream);
/* A path that gives these very bytes; NULL for stdin, a pipe or a gzipped file. */
const char *byte_stream_path(const struct byte_stream *stream);
/* Whether its bytes come from a pipe, a socket or a device. */
bool byte_stream_may_be_endless(const struct byte_stream *stream);

/* Shows the next bytes without taking them: at least `wanted`, unless the input ends first, and
 * often many more. The buffer grows to `wanted`, so the caller bounds it. The bytes stay valid
 * until the next peek or read. Damaged or cut gzip, and input past a limit, are errors. */
bool byte_stream_peek(struct byte_stream *stream, size_t wanted, struct bytes *next,
                      struct error *error);
/* Takes `count` of the bytes that the last peek showed. */
void byte_stream_skip(struct byte_stream *stream, size_t count);

#endif
