/* Failures as values, and the messages that the user sees on stderr. */
#ifndef WALLPROF_BASE_ERROR_H
#define WALLPROF_BASE_ERROR_H

#include <stdbool.h>

#include "base/alloc.h"

/* Lives on the caller's stack and owns nothing. */
struct error {
    char cause[1024]; /* what went wrong, in lower case, with no full stop */
    char cure[512];   /* what to do next; may be empty */
    int code;         /* its kind, as an errno value; or 0. Callers test this, never the text. */
};

/* These four return false, so that a failing function can end in `return error_set(...)`. */

/* Sets the cause, and clears the cure and the code. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, with ": " and the text of errno after the cause, and errno as the code. */
bool error_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts the context and ": " before the cause. This and error_cure() keep the code. */
bool error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_cure(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the cause, then the cure, as messages. */
void error_report(const struct error *error);

/* Prints "wallprof: TEXT" on stderr. Control bytes are escaped, so names are safe to pass. */
void message(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
