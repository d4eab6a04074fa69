#include "cli/slowdown.h"

#include <stdlib.h>

#include "analysis/diff_functions.h"

static bool total_is_slower(const struct diff *diff, double limit)
{
    if (diff->total.noise || change_relative(diff->total) <= limit)
        return false;
    char *total = change_sentence(diff->total);
    message("slower than --fail-above %g allows: %s", limit, total);
    free(total);
    return true;
}

/* `what` goes before the function's name in the message. */
static bool share_is_too_big(const struct diff *diff, size_t pool, const char *what,
                             string_id function, struct change change, double limit)
{
    if (change.noise || change.delta <= limit)
        return false;
    const struct profile *profile = diff->profile;
    string_id threads = diff->pools[pool].name;
    message("slower than --fail-above %g allows: %s%s grew from %.2f%% to %.2f%%%s%s", limit, what,
            profile_text(profile, function), change.base, change.now, threads ? " of " : "",
            profile_text(profile, threads));
    return true;
}

/* Pool by pool, as in the tree: idle threads would dilute a share of all. */
static bool share_grew(const struct diff *diff, size_t pool, double limit)
{
    size_t count = 0;
    struct diff_row *rows = diff_functions(diff, pool, &count);
    bool grew = false;
    for (size_t i = 0; i < count && !grew; i++)
        grew = share_is_too_big(diff, pool, "", rows[i].name, rows[i].total, limit) ||
               share_is_too_big(diff, pool, "the own time of ", rows[i].name, rows[i].self, limit);
    free(rows);
    return grew;
}

static bool is_slower(const struct diff *diff, double limit)
{
    if (diff->by_time)
        return total_is_slower(diff, limit);
    bool slower = false;
    for (size_t i = 0; i < diff->pool_count; i++)
        if (diff->pools[i].scale.base.weight > 0)
            slower |= share_grew(diff, i, limit);
    return slower;
}

int slowdown_status(const struct options *options, const struct profile *profile,
                    const struct profile *base)
{
    if (!options->fails_if_slower)
        return EXIT_SUCCESS;
    struct error error;
    struct view view = {0};
    struct view_options chosen;
    if (!profile || profile_weight(profile) == 0 || profile_weight(base) == 0) {
        message("--fail-above has nothing to compare: a profile has no samples");
        return EXIT_FAILURE;
    }
    if (!options_for_profile(options, profile, &chosen, &error) ||
        !view_open(&view, profile, base, &chosen, &error) || !view_check_samples(&view, &error)) {
        error_report(&error);
        view_close(&view);
        return EXIT_FAILURE;
    }
    struct diff diff;
    diff_open(&diff, &view);
    bool slower = is_slower(&diff, options->fail_above);
    diff_close(&diff);
    view_close(&view);
    return slower ? EXIT_SLOWER : EXIT_SUCCESS;
}
