#include "analysis/run_filter.h"

#include <stdlib.h>

#include "profile/view/runs.h"

void run_filter_open(struct run_filter *filter, const struct profile *profile,
                     const struct view_options *options)
{
    *filter = (struct run_filter){
        .profile = profile, .options = options, .threads = filter_threads(options, profile)};
    function_filter_open(&filter->functions, options, profile);
}

void run_filter_close(struct run_filter *filter)
{
    free(filter->threads);
    function_filter_close(&filter->functions);
}

bool run_filter_keeps(struct run_filter *filter, const struct run *run)
{
    return filter_state(filter->options, run_state(filter->profile, run)) &&
           filter_functions(&filter->functions, &run->activity);
}
