/* The values in a GDB/MI record: strings, tuples and lists.
 *
 * Every function takes NULL for "no such value", so look-ups chain without checks between them:
 *
 *     const struct mi_value *stack = mi_find(record->results, "stack");
 *     for (const struct mi_value *frame = mi_first(stack); frame; frame = mi_next(frame))
 *         puts(mi_string(mi_find(frame, "addr")));
 *
 * Values and their strings belong to their record. */
#ifndef MI_VALUE_H
#define MI_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mi_value;

enum mi_value_kind {
    MI_ABSENT,
    MI_STRING,
    MI_TUPLE,
    MI_LIST
};

/* MI_ABSENT for NULL. */
enum mi_value_kind mi_kind(const struct mi_value *value);

/* The name before the value's "=", or NULL if it has none. */
const char *mi_key(const struct mi_value *value);

/* The first direct child of a tuple or list with this key, or NULL. */
const struct mi_value *mi_find(const struct mi_value *parent, const char *key);

/* The first child of a tuple or list, and the sibling after a child; NULL if there is none. */
const struct mi_value *mi_first(const struct mi_value *parent);
const struct mi_value *mi_next(const struct mi_value *child);

/* The number of direct children. */
size_t mi_count(const struct mi_value *parent);

/* A string's text with its escapes decoded, or NULL if the value is no string. The text is
 * terminated, but may hold any byte; mi_length() counts them all. */
const char *mi_string(const struct mi_value *value);
size_t mi_length(const struct mi_value *value);

/* Whether the value is a string equal to `text`. */
bool mi_equals(const struct mi_value *value, const char *text);

/* Read a string that is one number in C's notation, as gdb writes them: addresses in hexadecimal
 * ("0x7f00"), exit codes in octal ("012"), the rest in decimal. They return false, and leave `out`
 * alone, for anything else or a number out of range. */
bool mi_int64(const struct mi_value *value, int64_t *out);
bool mi_uint64(const struct mi_value *value, uint64_t *out);

#endif
