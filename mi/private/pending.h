/* The commands that were sent, and their results until these are collected. A zeroed one is empty.
 */
#ifndef MI_PRIVATE_PENDING_H
#define MI_PRIVATE_PENDING_H

#include "mi/record.h"

struct mi_entry {
    bool open;
    struct mi_record *result; /* NULL until gdb answers; owned by the table */
};

/* Tokens count up from 1, so entries[i] is that of token `retired + 1 + i`. */
struct mi_pending {
    struct mi_entry *entries;
    size_t count;
    size_t capacity;
    mi_token retired;
};

/* Opens an entry and returns its token, or 0 when out of memory. Entries may move. */
mi_token mi_pending_open(struct mi_pending *pending);

/* The token's entry, or NULL if it is closed or was never opened. */
struct mi_entry *mi_pending_find(const struct mi_pending *pending, mi_token token);

/* Closes the token's entry, and hands over its result. NULL if there is none. */
struct mi_record *mi_pending_close(struct mi_pending *pending, mi_token token);

/* Frees the entries and the results that nobody collected. */
void mi_pending_free(struct mi_pending *pending);

#endif
