/* What the readers of all text dialects share: the lines, the growing profile and its limits, and
 * the count of lines that were not understood. */
#ifndef WALLPROF_FORMAT_TEXT_COMMON_IMPORT_H
#define WALLPROF_FORMAT_TEXT_COMMON_IMPORT_H

#include "format/io/limits.h"
#include "format/text/common/lines.h"
#include "profile/profile.h"

/* Starts with `lines` and an empty `profile`. A failure sets the error and ends the lines, so a
 * reader need not check for one. */
struct import {
    struct lines lines;
    struct profile *profile; /* a reader may replace it, if it clears `usage` too */
    struct limit_usage usage;
    struct id_index thread_index;
    struct int_map demangled;

    uint64_t skipped_count;
    uint64_t first_skipped_number;
    struct buffer first_skipped;
};

/* A frame as a text shows it. Whatever it does not show is 0. */
struct parsed_frame {
    struct bytes name; /* empty if unknown */
    struct bytes module, file;
    uint32_t line;
    uint64_t address;
    uint32_t flags;
};

/* A thread as a text shows it. Whatever it does not show is 0. */
struct parsed_thread {
    struct bytes name;
    int32_t number, pid, tid;
};

/* How sure a dialect is that a line is its own. */
enum confidence {
    CONFIDENCE_NONE,
    CONFIDENCE_WEAK, /* the dialect could read the line, but prose has such lines too */
    CONFIDENCE_STRONG,
};

/* A kind of text that holds stacks. */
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

/* Warns of the lines not understood, and hands over the profile; NULL after a failure. */
struct profile *import_end(struct import *import);

/* Fails the import if its profile is past a limit, or `depth` frames are too many for a stack.
 * Returns false if the import has failed. */
bool import_check(struct import *import, size_t depth);

string_id import_string(struct import *import, struct bytes text);
/* A frame without a name gets one from its module and address. Only then is the address kept:
 * that of a named frame would multiply the stacks and add nothing. */
struct frame import_frame(struct import *import, const struct parsed_frame *parsed);
/* The same for a name from a symbol table, which may still be mangled. */
struct frame import_symbol(struct import *import, const struct parsed_frame *parsed);
/* Finds or adds the thread, and returns its index. Its name and its tid, or else its number, tell
 * it from others. */
size_t import_thread(struct import *import, const struct parsed_thread *parsed);
void import_run(struct import *import, size_t thread, const struct run *run);
/* Adds a run of which only the stack and the weight are known. */
void import_stack(struct import *import, size_t thread, stack_id stack, double weight);

/* Whether a line holds no stack in any dialect: it is blank, a comment or a shell's prompt. */
bool import_is_ignorable(const char *text);
/* Counts the line as not understood, unless it is ignorable. */
void import_skip_line(struct import *import, const struct line *line);
/* Says what was left out, both in a message and in the profile's notes. */
void import_warn(struct import *import, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
