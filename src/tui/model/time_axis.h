/* The timeline's mapping between columns and time, and its scale. All times are in microseconds
 * since the profile began. */
#ifndef WALLPROF_TUI_MODEL_TIME_AXIS_H
#define WALLPROF_TUI_MODEL_TIME_AXIS_H

#include "base/text.h"
#include "profile/view/options.h"

struct time_axis {
    double from, to; /* `to` is later */
    int width;       /* at least 1 */
};

/* The time that the options keep of the profile. */
struct time_axis time_axis_of(const struct profile *profile, const struct view_options *options,
                              int width);

/* When a column begins. */
static inline double axis_time(const struct time_axis *axis, double column)
{
    return axis->from + (axis->to - axis->from) * column / axis->width;
}

/* The column of a time, or the nearest one. */
int axis_column(const struct time_axis *axis, double time);

struct columns {
    int first, last;
};

/* The columns of the time from `start` up to `end`; at least one. */
struct columns axis_columns(const struct time_axis *axis, double start, double end);

/* Marks at round times on the clock, or at round seconds if the profile has no start. */
struct ticks {
    int64_t first, step;
};

/* They are far enough apart for their texts. */
struct ticks axis_ticks(const struct time_axis *axis, const struct profile *profile);
/* "16:37:40" or "2.5 s", with as many decimals as the step needs. */
struct quantity tick_text(const struct profile *profile, int64_t time, int64_t step);

#endif
