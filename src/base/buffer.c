#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_STEP = 4096
};

static char *reserve(struct buffer *buffer, size_t extra)
{
    buffer->data = array_reserve(buffer->data, &buffer->capacity, buffer->length + extra + 1, 1);
    return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    char *end = reserve(buffer, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    buffer->length += length;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_char(struct buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    buffer_append_text(buffer, text);
    free(text);
}

bool buffer_read_fd(struct buffer *buffer, int fd)
{
    for (;;) {
        char *end = reserve(buffer, READ_STEP);
        ssize_t got = read(fd, end, buffer->capacity - buffer->length - 1);
        if (got > 0)
            buffer->length += (size_t)got;
        buffer->data[buffer->length] = '\0';
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
    }
}

bool buffer_read_file(struct buffer *buffer, const char *path)
{
    buffer_truncate(buffer, 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool whole = buffer_read_fd(buffer, fd);
    int reason = errno;
    close(fd);
    errno = reason;
    return whole;
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void buffer_drop(struct buffer *buffer, size_t length)
{
    if (!length)
        return;
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_truncate(buffer, buffer->length - length);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : must_strdup("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
