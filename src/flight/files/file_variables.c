#include "flight/files/file_variables.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static char *text_variable(const char *name, const char *text)
{
    struct buffer variable = {0};
    buffer_printf(&variable, "%s=", name);
    text_append_printable(&variable, text, strlen(text));
    return buffer_take(&variable);
}

char **file_variables(const struct profile *profile, const char *reason)
{
    const struct metadata *meta = &profile->meta;
    char *variables[] = {
        /* Both are rounded down, so that a window starts where the last one ended. */
        must_format("WALLPROF_START=%" PRId64, meta->started / 1000000),
        must_format("WALLPROF_END=%" PRId64, (meta->started + meta->duration) / 1000000),
        text_variable("WALLPROF_HOST", profile_text(profile, meta->host)),
        text_variable("WALLPROF_PROCESS", profile_text(profile, meta->process)),
        meta->pid ? must_format("WALLPROF_PID=%d", meta->pid) : must_strdup("WALLPROF_PID="),
        text_variable("WALLPROF_REASON", reason),
        NULL,
    };
    return memcpy(must_malloc(sizeof variables), variables, sizeof variables);
}
