/* One frame of gdb's backtrace, which may be spread over several lines:
 *
 *     #3  0x00007f814b2a71f5 in NAME (ARGUMENTS) at FILE:LINE
 */
#ifndef WALLPROF_FORMAT_TEXT_GDB_GDB_FRAME_H
#define WALLPROF_FORMAT_TEXT_GDB_GDB_FRAME_H

#include "format/text/common/import.h"

enum gdb_frame_part {
    GDB_FRAME_NONE,
    GDB_FRAME_NAME,
    GDB_FRAME_ARGUMENTS,
    GDB_FRAME_LOCATION,
};

/* Starts as {0}. Its owner frees the two buffers. */
struct gdb_frame {
    enum gdb_frame_part part; /* the one that the text so far ends in */
    uint64_t number, address;
    struct buffer name, location;
    size_t open_parentheses;
    bool in_string;
};

/* Whether `text` is the first line of a frame, for certain. */
bool gdb_frame_sniff(const char *text);
/* Starts over with `text`. Returns false, and changes nothing, if no frame begins so. */
bool gdb_frame_begin(struct gdb_frame *frame, const char *text);
/* Takes the next line, if it continues the frame. */
bool gdb_frame_continue(struct gdb_frame *frame, const char *text);
/* What the frame shows; valid until it changes. */
struct parsed_frame gdb_frame_parsed(const struct gdb_frame *frame);

#endif
