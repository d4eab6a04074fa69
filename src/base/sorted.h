/* Searching an array whose items begin with a uint64_t, by which they are sorted. */
#ifndef WALLPROF_BASE_SORTED_H
#define WALLPROF_BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* The last item that begins with `key` or less; NULL if there is none. */
static inline const void *sorted_at_or_before(const void *items, size_t count, size_t item_size,
                                              uint64_t key)
{
    const char *bytes = items;
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)(const void *)(bytes + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? bytes + (low - 1) * item_size : NULL;
}

#endif
