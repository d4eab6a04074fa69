/* -i: reads profiles and delivers them. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/load.h"

int command_show(const struct options *options)
{
    struct error error;
    struct profile *base = NULL;
    struct profile *profile = NULL;
    bool delivered = deliver_check(options, &error) && load_base(options, &base, &error) &&
                     (profile = load_inputs(options, &error)) &&
                     deliver(options, profile, base, &error);
    if (!delivered)
        error_report(&error);
    profile_free(profile);
    profile_free(base);
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}
