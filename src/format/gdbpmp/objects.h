/* What the values of a pickle mean: gdbpmp's threads and functions, and the containers that they
 * are assembled from. A container is moved when it is used, never shared, so the result is a
 * forest whatever the file says. */
#ifndef WALLPROF_FORMAT_GDBPMP_OBJECTS_H
#define WALLPROF_FORMAT_GDBPMP_OBJECTS_H

#include "format/io/limits.h"

enum value_kind {
    VALUE_MARK,
    VALUE_NONE,
    VALUE_INTEGER,
    VALUE_TEXT,
    VALUE_TUPLE,
    VALUE_THREAD_CLASS,
    VALUE_FUNCTION_CLASS,
    VALUE_OTHER, /* may stand only in an attribute that we do not read */
    VALUE_LIST,
    VALUE_DICT,
    VALUE_NEW_THREAD, /* an instance that awaits its attributes */
    VALUE_NEW_FUNCTION,
    VALUE_THREAD,
    VALUE_FUNCTION,
};

/* A dict keeps only the attributes that the two classes have, in the field of that name. */
struct value {
    enum value_kind kind;
    uint32_t present; /* of a dict: a bit for each attribute that was set */
    int64_t integer;  /* or `count`, or `num`, or a tuple's length */
    string_id text;   /* or `name` */
    uint32_t first;   /* a function, or the first of a list, `subfunctions` or `function` */
    uint32_t last;    /* of a list */
    int32_t pid, tid; /* the start of a tuple, or `ptid` */
};

enum attribute {
    ATTRIBUTE_NAME,
    ATTRIBUTE_COUNT,
    ATTRIBUTE_SUBFUNCTIONS,
    ATTRIBUTE_NUM,
    ATTRIBUTE_PTID,
    ATTRIBUTE_FUNCTION,
    ATTRIBUTE_UNKNOWN,
};

extern const char *const attribute_names[ATTRIBUTE_UNKNOWN];

struct objects {
    struct profile *profile; /* holds the texts from the start; the owner may take it at the end */
    struct limit_usage usage;
    bool checks_only; /* keeps no functions, and so has no limit on their number */
    string_id attribute_ids[ATTRIBUTE_UNKNOWN];
    struct function_node *functions; /* from index 1 */
    size_t function_count, function_capacity;
    struct value *threads;
    size_t thread_count, thread_capacity;
};

void objects_init(struct objects *objects);
void objects_free(struct objects *objects);

/* Each fails if the values are not what gdbpmp would have put there. */
bool objects_append(struct objects *objects, struct value *list, const struct value *item,
                    struct error *error);
bool objects_set_item(struct objects *objects, struct value *dict, const struct value *key,
                      const struct value *item, struct error *error);
bool objects_build(struct objects *objects, struct value *instance, const struct value *state,
                   struct error *error);
/* Checks that `result` is the dict of all threads. */
bool objects_finish(const struct objects *objects, const struct value *result, struct error *error);

/* Adds the threads and their stacks to `objects->profile`. */
bool objects_fill_profile(struct objects *objects, struct error *error);

#endif
