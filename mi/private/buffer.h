/* A growing run of bytes. A zeroed one is empty. */
#ifndef MI_PRIVATE_BUFFER_H
#define MI_PRIVATE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct mi_buffer {
    char *bytes; /* terminated after each append */
    size_t length;
    size_t capacity;
};

/* These return false, with the length unchanged, when out of memory. */
bool mi_buffer_append(struct mi_buffer *buffer, const char *bytes, size_t length);
bool mi_buffer_vprintf(struct mi_buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Frees the bytes and leaves the buffer empty. */
void mi_buffer_free(struct mi_buffer *buffer);

#endif
