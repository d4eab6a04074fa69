/* Text as people really save it, as plain lines. */
#ifndef WALLPROF_FORMAT_TEXT_LINES_H
#define WALLPROF_FORMAT_TEXT_LINES_H

#include <stdint.h>

#include "base/buffer.h"
#include "format/io/byte_stream.h"

/* Free of its line end, byte order marks, NULs, terminal escape sequences and no-break spaces. */
struct line {
    const char *text; /* ends in a NUL; valid until the next line is read */
    size_t length;
    uint64_t number; /* from 1 */
};

enum text_encoding {
    ENCODING_UNSEEN,
    ENCODING_BYTES,
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE,
};

/* Starts as {.source = ..., .error = ...}. */
struct lines {
    struct byte_stream *source;
    struct error *error;
    bool failed;       /* `error` is set, and no more lines come */
    bool cuts_margins; /* whether lines lose their quote marks and timestamps */

    enum text_encoding encoding;
    struct buffer decoded;
    size_t decoded_at;
    bool drained;
    uint64_t number;
    uint64_t byte_count;  /* taken from the source */
    uint64_t stack_count; /* which the reader counts, so that endless text without any is refused */

    struct buffer held; /* lines to give again, each with its NUL */
    size_t held_at;
    bool holding;
    uint64_t number_at_hold;
};

/* Returns false at the end, and after a failure. */
bool lines_next(struct lines *lines, struct line *line);

/* Takes the margin off a line, and returns whether it had one. */
bool line_cut_margin(struct line *line);

/* For looking ahead: the lines read after lines_hold() come again after lines_rewind(). They are
 * kept in memory, so the caller bounds `held_at`. */
void lines_hold(struct lines *lines);
void lines_rewind(struct lines *lines);

void lines_free(struct lines *lines);

#endif
