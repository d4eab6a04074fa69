/* Walks JSON as it streams by. json-c decodes the strings and fractions; arrays and objects are
 * stepped through, since as a tree they would take a hundred times the profile's memory.
 *
 * After the first failure, loops end and values are 0, so a caller checks `failed`
 * only before it relies on one. */
#ifndef WALLPROF_FORMAT_JSON_CURSOR_H
#define WALLPROF_FORMAT_JSON_CURSOR_H

#include <stdint.h>

#include "base/buffer.h"
#include "format/io/byte_stream.h"

struct cursor {
    struct byte_stream *input;
    struct bytes chunk; /* the last peek, of which `used` bytes are taken */
    size_t used;
    uint64_t line;
    struct json_tokener *tokener;
    struct buffer key, text;
    struct buffer *copy; /* in cursor_copy(): it has the chunk up to `copied` */
    size_t copied, most_copied;
    bool at_first; /* just after an opening bracket */
    bool failed;
    struct error *error;
};

void cursor_open(struct cursor *cursor, struct byte_stream *input, struct error *error);
/* Checks that only blanks are left. Returns false if anything has failed. */
bool cursor_close(struct cursor *cursor);

/* Fails with "the JSON is damaged in line N: ...". */
void cursor_fail(struct cursor *cursor, const char *format, ...) PRINTF_LIKE(2, 3);

/* The first character of the next value, or 0 at the end. */
char cursor_peek(struct cursor *cursor);

/* Takes a '[' or '{'. One of the next two must follow until it says that there is no more. */
void cursor_enter(struct cursor *cursor, char bracket);
bool cursor_next_item(struct cursor *cursor);
/* The key is valid until the next one is read. NULL after the last. */
const char *cursor_next_key(struct cursor *cursor);

/* Each takes one value. The string is valid until the next one is read. */
const char *cursor_string(struct cursor *cursor);
int64_t cursor_integer(struct cursor *cursor, int64_t least, int64_t most);
double cursor_number(struct cursor *cursor);
bool cursor_boolean(struct cursor *cursor);
void cursor_skip(struct cursor *cursor);
/* Skips a value, and puts its text, less the indentation, in the empty `into`. Returns false if
 * that is over `most` bytes: the cursor has then failed, and the caller sets the error. */
bool cursor_copy(struct cursor *cursor, struct buffer *into, size_t most);

#endif
