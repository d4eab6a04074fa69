/* -i: reads profiles and writes or shows them. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/load.h"
#include "cli/output.h"
#include "cli/slowdown.h"
#include "profile/weight.h"

/* The viewer, the flame graph, --why and --info say this themselves, and the other formats have no
 * shares. A log of backtraces is few samples by nature. */
static void warn_of_few_samples(const struct output *output, const struct profile *profile)
{
    const struct options *options = output->options;
    bool prints_shares = options->format ? options->format == format_named("text") ||
                                               options->format == format_named("flat")
                                         : !options->info && !output_is_interactive(output);
    char *caution = weight_caution(profile);
    if (caution && prints_shares && !options->why && profile->meta.recorder &&
        !options->record.quiet)
        message("%s", caution);
    free(caution);
}

int command_show(const struct options *options)
{
    struct error error;
    struct output output = output_from_options(options);
    struct profile *profile = NULL;
    bool written = output_check(&output, &error) && output_load_base(&output, &error) &&
                   (profile = load_inputs(options, &error)) &&
                   output_write(&output, profile, &error);
    if (written)
        warn_of_few_samples(&output, profile);
    else
        error_report(&error);
    int status =
        written ? slowdown_status(options, profile, output_base(&output, profile)) : EXIT_FAILURE;
    profile_free(profile);
    output_free(&output);
    return status;
}
