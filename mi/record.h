/* One line of GDB/MI output. */
#ifndef MI_RECORD_H
#define MI_RECORD_H

#include "mi/value.h"

/* Deeper nesting of tuples and lists than this makes a line MI_RECORD_OTHER. gdb needs about 6. */
enum {
    MI_MAX_DEPTH = 64
};

enum mi_record_kind {
    MI_RECORD_RESULT,  /* ^done, ^running, ^error...: the answer to a command */
    MI_RECORD_EXEC,    /* *stopped, *running */
    MI_RECORD_STATUS,  /* +download */
    MI_RECORD_NOTIFY,  /* =thread-created, =library-loaded... */
    MI_RECORD_CONSOLE, /* ~"what gdb's console would show" */
    MI_RECORD_TARGET,  /* @"the target's output" */
    MI_RECORD_LOG,     /* &"warnings, and echoes of commands" */
    MI_RECORD_PROMPT,  /* (gdb) */
    MI_RECORD_OTHER,   /* a line that is not well-formed MI */
};

/* Names a command and its result. 0 is none. */
typedef uint64_t mi_token;

struct mi_record {
    enum mi_record_kind kind;
    mi_token token;
    /* The class of a result, exec, status or notify record, such as "done"; else "". */
    const char *name;
    /* A tuple of what follows the class; NULL for the kinds that have no class. */
    const struct mi_value *results;
    /* A stream record's decoded text, or the line of MI_RECORD_OTHER; else "". Terminated. */
    const char *text;
    size_t text_length;
};

/* Parses one line, given without its end. The caller frees the record, which keeps no pointer into
 * `line`. Returns NULL only when out of memory. */
struct mi_record *mi_record_parse(const char *line, size_t length);

/* Frees a record with all its values. Takes NULL. */
void mi_record_free(struct mi_record *record);

/* Whether the record is of this kind and class. False for NULL. */
bool mi_record_is(const struct mi_record *record, enum mi_record_kind kind, const char *name);

#endif
