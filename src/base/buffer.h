/* A growing run of bytes. */
#ifndef WALLPROF_BASE_BUFFER_H
#define WALLPROF_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

/* Starts as {0}. Once `data` is set, a NUL follows its `length` bytes. */
struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_char(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends all that `fd` gives until its end. Returns false, with errno set, if a read fails. */
bool buffer_read_fd(struct buffer *buffer, int fd);
/* The same for a file, which replaces the contents. Works on /proc, whose files have no size. */
bool buffer_read_file(struct buffer *buffer, const char *path);

/* Keeps the first `length` bytes, and the memory. */
void buffer_truncate(struct buffer *buffer, size_t length);
/* Removes the first `length` bytes, of which there must be so many. */
void buffer_drop(struct buffer *buffer, size_t length);
/* The contents, valid until the next change. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
