#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/message_queue.h"
#include "base/text.h"

/* Takes over `head`. The detail may point into the error itself. */
static bool set_cause(struct error *error, char *head, const char *detail)
{
    char *whole = detail ? must_format("%s: %s", head, detail) : must_strdup(head);
    snprintf(error->cause, sizeof error->cause, "%s", whole);
    free(whole);
    free(head);
    return false;
}

bool error_set(struct error *error, const char *format, ...)
{
    set_cause(error, FORMAT_ARGUMENTS(format), NULL);
    error->cure[0] = '\0';
    error->code = 0;
    return false;
}

bool error_errno(struct error *error, const char *format, ...)
{
    error->code = errno;
    set_cause(error, FORMAT_ARGUMENTS(format), strerror(error->code));
    error->cure[0] = '\0';
    return false;
}

bool error_context(struct error *error, const char *format, ...)
{
    return set_cause(error, FORMAT_ARGUMENTS(format), error->cause);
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
    buffer_append_text(&line, "wallprof: ");
    text_append_printable(&line, text, strlen(text));
    buffer_append_char(&line, '\n');
    if (!message_queue_add(line.data))
        fputs(line.data, stderr);
    buffer_free(&line);
    free(text);
}
