#include "cli/options.h"

#include <stdlib.h>

#include "core/core.h"

void options_free(const struct options *options)
{
    free(options->inputs);
    for (size_t i = 0; i < options->forwarded_count; i++)
        free(options->forwarded[i]);
    free(options->forwarded);
    free(options->invocation);
}

char *options_core_path(const struct options *options, pid_t pid)
{
    if (options->core_path)
        return must_strdup(options->core_path);
    return options->gcore && !options->bundle ? core_default_path(options->output, pid) : NULL;
}
