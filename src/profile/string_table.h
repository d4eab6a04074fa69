/* Interned strings. */
#ifndef WALLPROF_PROFILE_STRING_TABLE_H
#define WALLPROF_PROFILE_STRING_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

/* 0 is the empty string. */
typedef uint32_t string_id;

struct string_entry {
    const char *text;
    size_t length;
};

struct string_table {
    struct string_entry *entries;
    size_t count, capacity;
    struct id_index index;
    struct string_block *blocks; /* the texts never move */
};

void strings_init(struct string_table *table);
void strings_free(struct string_table *table);

/* `bytes` need no terminator, and must hold no NUL. */
string_id strings_intern(struct string_table *table, const char *bytes, size_t length);
/* NULL counts as empty. */
string_id strings_intern_text(struct string_table *table, const char *text);

static inline const char *strings_text(const struct string_table *table, string_id id)
{
    return table->entries[id].text;
}

#endif
