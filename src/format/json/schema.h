/* The members of our JSON's objects, for the reader and the writer alike. To save one more member
 * of a struct, add a row to its table and a line to wallprof-profile(5). The version stays, since
 * readers ignore keys that they do not know. */
#ifndef WALLPROF_FORMAT_JSON_SCHEMA_H
#define WALLPROF_FORMAT_JSON_SCHEMA_H

#include "profile/profile.h"

#define SCHEMA_NAME "wallprof-profile"
#define SCHEMA_VERSION 1

enum field_type {
    FIELD_TEXT,    /* string_id */
    FIELD_MODULE,  /* module_id */
    FIELD_STACK,   /* stack_id */
    FIELD_STATE,   /* enum thread_state */
    FIELD_WAIT,    /* enum wait_kind */
    FIELD_FLAG,    /* one bit of a uint32_t */
    FIELD_BOOL,    /* bool */
    FIELD_UINT32,  /* uint32_t */
    FIELD_INT32,   /* int32_t */
    FIELD_INT64,   /* int64_t, or a uint64_t that counts */
    FIELD_ADDRESS, /* uint64_t, as a text: JSON's numbers keep only 53 bits */
};

/* A field whose value is 0 is left out of the file. A table ends in a row without a key. */
struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    uint32_t flag;
};

/* A file refers to the object of a wait by a stack of that one frame. Futexes have keys of their
 * own, since those who read `lock` and `holder` expect nothing else there. */
struct saved_activity {
    struct activity activity; /* without the kind, flags, object and peer of its wait */
    uint32_t flags;
    stack_id lock;
    int32_t holder;
    uint32_t kinds; /* 1 << kind */
    stack_id object;
    int32_t peer;
    enum wait_kind kind;
};

/* A file refers to the process of a thread by its pid, start and input. */
struct saved_thread {
    struct thread thread;
    struct process process;
};

extern const struct field trait_fields[]; /* of struct profile */
extern const struct field metadata_fields[];
extern const struct field process_fields[];
extern const struct field title_fields[];
extern const struct field module_fields[];
extern const struct field frame_fields[];
extern const struct field activity_fields[]; /* of struct saved_activity */
extern const struct field thread_fields[];   /* of struct saved_thread */

/* Addresses pass through as their bits. */
int64_t field_get(const struct field *field, const void *record);
void field_set(const struct field *field, void *record, int64_t value);

#endif
