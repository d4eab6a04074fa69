/* Reads the members of the outermost object, in any order. One that comes before those that it
 * refers to, as after `jq -S`, is kept as text until the end. */
#ifndef WALLPROF_FORMAT_JSON_SECTIONS_H
#define WALLPROF_FORMAT_JSON_SECTIONS_H

#include "format/io/limits.h"
#include "format/json/cursor.h"

struct loader;

struct section {
    const char *key;
    void (*read)(struct loader *loader); /* its value, or one item of an array */
    uint32_t needs; /* a bit for each row, above this one, that must be read first */
    bool is_array;
    bool is_required;
};

/* `cursor` and `usage` are the loader's. The table has at most 32 rows. Reads to the end of the
 * input; the cursor tells of a failure, and is still to be closed. */
void sections_read(const struct section *table, size_t count, struct loader *loader,
                   struct cursor *cursor, struct limit_usage *usage);

#endif
