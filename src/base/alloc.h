/* Allocation that cannot fail: running out of memory ends the program with status 1. */
#ifndef WALLPROF_BASE_ALLOC_H
#define WALLPROF_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

_Noreturn void exit_out_of_memory(void);

/* For a process that runs for months: free() keeps the pages between blocks in use, so its memory
 * would creep up to the largest burst's. This gives them back, unless it did so just before. Times
 * are those of clock_now(), and `*last` starts as 0. */
void release_free_memory(int64_t now, int64_t *last);

/* The caller frees what these return. */
NEVER_NULL void *must_malloc(size_t size);
NEVER_NULL void *must_calloc(size_t count, size_t size);
NEVER_NULL void *must_realloc(void *old, size_t count, size_t size);
NEVER_NULL char *must_strdup(const char *text);
NEVER_NULL char *must_strndup(const char *text, size_t length);
NEVER_NULL char *must_format(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *must_vformat(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* In a function whose last parameters are `format, ...`: must_format() of those. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = must_vformat(format, arguments);                                         \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

/* Returns `items`, moved if need be, with room for `needed` items. New room is not cleared. */
NEVER_NULL void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Appends a value to an array that is described by three variables. */
#define ARRAY_PUSH(items, count, capacity, ...)                                                    \
    do {                                                                                           \
        if (!(items) || (count) >= (capacity))                                                     \
            (items) =                                                                              \
                array_reserve((items), &(capacity), (count) + 1, sizeof(__typeof__(*(items))));    \
        (items)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

#endif
