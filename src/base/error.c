#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void set_cause(struct error *error, const char *format, va_list args, const char *detail)
    PRINTF_LIKE(2, 0);

/* Formats into a copy first, since the arguments may point into the error itself. */
static void set_cause(struct error *error, const char *format, va_list args, const char *detail)
{
    char *head = must_vformat(format, args);
    char *whole = detail ? must_format("%s: %s", head, detail) : must_strdup(head);
    snprintf(error->cause, sizeof error->cause, "%s", whole);
    free(whole);
    free(head);
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_cause(error, format, args, NULL);
    va_end(args);
    error->cure[0] = '\0';
    error->code = 0;
    return false;
}

bool error_errno(struct error *error, const char *format, ...)
{
    error->code = errno;
    va_list args;
    va_start(args, format);
    set_cause(error, format, args, strerror(error->code));
    va_end(args);
    error->cure[0] = '\0';
    return false;
}

bool error_context(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_cause(error, format, args, error->cause);
    va_end(args);
    return false;
}

bool error_cure(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->cure, sizeof error->cure, format, args);
    va_end(args);
    return false;
}

void error_report(const struct error *error)
{
    message("%s", error->cause);
    if (error->cure[0])
        message("%s", error->cure);
}

void message(const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    struct buffer line = {0};
    text_append_printable(&line, text, strlen(text));
    fprintf(stderr, "wallprof: %s\n", buffer_text(&line));
    buffer_free(&line);
    free(text);
}
