/* How a record lies in memory: one allocation, holding the record, its values, and their text. */
#ifndef MI_PRIVATE_LAYOUT_H
#define MI_PRIVATE_LAYOUT_H

#include "mi/record.h"

/* Values are stored in the order of the line, so a first child directly follows its parent. */
struct mi_value {
    enum mi_value_kind kind;
    const char *key;
    const char *text;
    size_t size; /* bytes of a string; children of a tuple or list */
    const struct mi_value *next;
};

/* Makes an MI_RECORD_OTHER of the line, or returns NULL when out of memory. */
struct mi_record *mi_record_other(const char *line, size_t length);

#endif
