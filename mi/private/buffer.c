#include "mi/private/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for `extra` bytes and a terminator. */
static bool reserve(struct mi_buffer *buffer, size_t extra)
{
    if (extra < buffer->capacity - buffer->length)
        return true;
    if (extra > SIZE_MAX / 4 || buffer->length > SIZE_MAX / 4)
        return false;
    size_t capacity = buffer->length * 2 + extra + 256;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool mi_buffer_append(struct mi_buffer *buffer, const char *bytes, size_t length)
{
    if (!reserve(buffer, length))
        return false;
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
    return true;
}

bool mi_buffer_vprintf(struct mi_buffer *buffer, const char *format, va_list arguments)
{
    /* Most texts fit the room that is left; the first try measures those that do not. */
    for (size_t needed = 0; reserve(buffer, needed);) {
        size_t room = buffer->capacity - buffer->length;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(buffer->bytes + buffer->length, room, format, copy);
        va_end(copy);
        if (length < 0)
            return false;
        needed = (size_t)length;
        if (needed < room) {
            buffer->length += needed;
            return true;
        }
    }
    return false;
}

void mi_buffer_free(struct mi_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct mi_buffer){0};
}
