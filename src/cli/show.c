/* -i: reads profiles and delivers them. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/load.h"
#include "cli/slowdown.h"
#include "profile/view/weight.h"

/* The viewer, the flame graph and --info say this themselves, and the other formats have no shares.
 * A log of backtraces is few samples by nature. */
static void warn_of_few_samples(const struct options *options, const struct profile *profile)
{
    bool prints_shares = options->format ? options->format == format_named("text") ||
                                               options->format == format_named("flat")
                                         : !options->info && !deliver_is_interactive(options);
    char *caution = weight_caution(profile);
    if (caution && prints_shares && profile->meta.recorder && !options->record.quiet)
        message("%s", caution);
    free(caution);
}

int command_show(const struct options *options)
{
    struct error error;
    struct profile *base = NULL;
    struct profile *profile = NULL;
    bool delivered = deliver_check(options, &error) && load_base(options, &base, &error) &&
                     (profile = load_inputs(options, &error)) &&
                     deliver(options, profile, base, &error);
    if (delivered)
        warn_of_few_samples(options, profile);
    else
        error_report(&error);
    int status = delivered ? slowdown_status(options, profile, base) : EXIT_FAILURE;
    profile_free(profile);
    profile_free(base);
    return status;
}
