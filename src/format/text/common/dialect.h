/* The kinds of text that hold stacks. */
#ifndef WALLPROF_FORMAT_TEXT_COMMON_DIALECT_H
#define WALLPROF_FORMAT_TEXT_COMMON_DIALECT_H

#include "format/text/common/import.h"

enum confidence {
    CONFIDENCE_NONE,
    CONFIDENCE_WEAK, /* the dialect could read the line, but prose has such lines too */
    CONFIDENCE_STRONG,
};

struct dialect {
    const char *name; /* becomes the profile's engine */
    enum confidence (*sniff)(const struct line *line);
    /* Reads all the lines that are left into the import's profile. */
    void (*read)(struct import *import);
};

extern const struct dialect eu_stack_dialect;
extern const struct dialect folded_dialect;
extern const struct dialect gdb_log_dialect;
extern const struct dialect perf_script_dialect;
extern const struct dialect tree_report_dialect;

#endif
