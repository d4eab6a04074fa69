/* Applies a view's filters to the runs of a profile in place, for analyses that need the runs which
 * a view would leave out as evidence. */
#ifndef WALLPROF_ANALYSIS_RUN_FILTER_H
#define WALLPROF_ANALYSIS_RUN_FILTER_H

#include "profile/view/filter.h"

struct run_filter {
    const struct profile *profile;
    const struct view_options *options;
    bool *threads; /* by index: whether -m and -x accept it */
    struct function_filter functions;
};

/* The options must have passed view_check_options(). The caller closes the filter. */
void run_filter_open(struct run_filter *filter, const struct profile *profile,
                     const struct view_options *options);
void run_filter_close(struct run_filter *filter);

/* Whether the filters on states and functions keep a run. */
bool run_filter_keeps(struct run_filter *filter, const struct run *run);

#endif
