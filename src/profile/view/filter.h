/* Which runs a view keeps: by thread, by time, by state, and by the functions in their stacks. */
#ifndef WALLPROF_PROFILE_VIEW_FILTER_H
#define WALLPROF_PROFILE_VIEW_FILTER_H

#include <regex.h>

#include "base/error.h"
#include "profile/view/options.h"

/* By thread: whether -m and -x accept it. With several processes, a thread also goes by its
 * process's name and by the titles that that wrote itself. The caller frees the answers. */
bool *filter_threads(const struct view_options *options, const struct profile *profile);

/* Cuts a run down to the part between `from` and `to`, with its share of the weight. Returns
 * false if nothing is left. */
bool filter_time(const struct view_options *options, enum weight_unit unit, struct run *run);

/* Gives `in_range` the thread's process, and its runs, each cut by filter_time(); or with
 * `outside`, the parts that that would cut off. */
void filter_runs(const struct view_options *options, enum weight_unit unit,
                 const struct thread *thread, struct thread *in_range);

/* Whether `on_cpu` and `off_cpu` keep this state. */
bool filter_state(const struct view_options *options, enum thread_state state);

/* `focus` and `ignore`, applied to one profile. */
struct function_filter {
    const struct view_options *options;
    const struct profile *profile;
    regex_t focus, ignore;
    uint8_t *by_name, *by_stack; /* what each matches; NULL if there is nothing to match */
    uint8_t of_runnable;
};

/* Fails, naming the option, if its pattern is not a valid regular expression. */
bool filter_check_pattern(const char *pattern, const char *option, struct error *error);

/* The patterns must have passed that check. The caller closes the filter. */
void function_filter_open(struct function_filter *filter, const struct view_options *options,
                          const struct profile *profile);
void function_filter_close(struct function_filter *filter);

/* Whether the filter keeps an activity, judged by all the frames that the view will show. */
bool filter_functions(struct function_filter *filter, const struct activity *activity);

#endif
