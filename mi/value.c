#include "mi/value.h"

#include "mi/private/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum mi_value_kind mi_kind(const struct mi_value *value)
{
    return value ? value->kind : MI_ABSENT;
}

const char *mi_key(const struct mi_value *value)
{
    return value ? value->key : NULL;
}

const struct mi_value *mi_find(const struct mi_value *parent, const char *key)
{
    for (const struct mi_value *child = mi_first(parent); child; child = child->next)
        if (child->key && strcmp(child->key, key) == 0)
            return child;
    return NULL;
}

const struct mi_value *mi_first(const struct mi_value *parent)
{
    return mi_count(parent) > 0 ? parent + 1 : NULL;
}

const struct mi_value *mi_next(const struct mi_value *child)
{
    return child ? child->next : NULL;
}

size_t mi_count(const struct mi_value *parent)
{
    return parent && parent->kind != MI_STRING ? parent->size : 0;
}

const char *mi_string(const struct mi_value *value)
{
    return value ? value->text : NULL;
}

size_t mi_length(const struct mi_value *value)
{
    return mi_kind(value) == MI_STRING ? value->size : 0;
}

bool mi_equals(const struct mi_value *value, const char *text)
{
    return mi_kind(value) == MI_STRING && value->size == strlen(text) &&
           memcmp(value->text, text, value->size) == 0;
}

/* Reads a string, from `start` to its end, as a number without a sign. */
static bool read_magnitude(const struct mi_value *value, size_t start, uint64_t *out)
{
    /* strtoull() would also take blanks and signs. */
    if (mi_length(value) <= start || value->text[start] < '0' || value->text[start] > '9')
        return false;
    char *end;
    errno = 0;
    unsigned long long number = strtoull(value->text + start, &end, 0);
    if (errno != 0 || end != value->text + value->size)
        return false;
    *out = number;
    return true;
}

bool mi_uint64(const struct mi_value *value, uint64_t *out)
{
    return read_magnitude(value, 0, out);
}

bool mi_int64(const struct mi_value *value, int64_t *out)
{
    bool negative = mi_length(value) > 0 && value->text[0] == '-';
    uint64_t magnitude;
    if (!read_magnitude(value, negative, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}
