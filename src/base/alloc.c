#include "base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE_INTERVAL INT64_C(5000000000) /* nanoseconds */

void exit_out_of_memory(void)
{
    fputs("wallprof: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void release_free_memory(int64_t now, int64_t *last)
{
    if (now - *last < RELEASE_INTERVAL)
        return;
    *last = now;
    malloc_trim(0);
}

static void *checked(void *memory)
{
    if (!memory)
        exit_out_of_memory();
    return memory;
}

void *must_malloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *must_strdup(const char *text)
{
    return checked(strdup(text));
}

char *must_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *must_vformat(const char *format, va_list args)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *must_format(const char *format, ...)
{
    return FORMAT_ARGUMENTS(format);
}

void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = *capacity + *capacity / 2 + 4;
    *capacity = grown > needed ? grown : needed;
    return must_realloc(items, *capacity, item_size);
}
