#include "tui/model/time_axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "profile/view/runs.h"
#include "profile/weight.h"

enum {
    ONE_SECOND = 1000000,
    LEAST_GAP = 10 /* columns from tick to tick */
};

static double end_of(const struct profile *profile)
{
    int64_t end = profile->meta.duration;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (thread->run_count && thread_end(thread) > end)
            end = thread_end(thread);
    }
    return (double)end;
}

struct time_axis time_axis_of(const struct profile *profile, const struct view_options *options,
                              int width)
{
    struct time_axis axis = {options->from * 1e6, end_of(profile), width > 1 ? width : 1};
    if (options->to > 0)
        axis.to = fmin(axis.to, options->to * 1e6);
    axis.to = fmax(axis.to, axis.from + 1);
    return axis;
}

int axis_column(const struct time_axis *axis, double time)
{
    double column = (time - axis->from) * axis->width / (axis->to - axis->from);
    return column > 0 ? (int)fmin(column, axis->width - 1) : 0;
}

struct columns axis_columns(const struct time_axis *axis, double start, double end)
{
    return (struct columns){axis_column(axis, start), axis_column(axis, fmax(start, end - 0.5))};
}

/* 1, 2 or 5 times a power of ten. */
static int64_t decimal_step(double least)
{
    least = fmin(fmax(least, 1), 1e18);
    double step = pow(10, floor(log10(least)));
    return llround(step * (least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10));
}

static int64_t clock_step(double least)
{
    static const int seconds[] = {10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    if (least <= 5 * ONE_SECOND)
        return decimal_step(least);
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if (least <= (double)seconds[i] * ONE_SECOND)
            return (int64_t)seconds[i] * ONE_SECOND;
    return decimal_step(least / 3600 / ONE_SECOND) * 3600 * ONE_SECOND;
}

static int decimals_of(int64_t step)
{
    int decimals = 6;
    for (; decimals && step % 10 == 0; step /= 10)
        decimals--;
    return decimals;
}

struct ticks axis_ticks(const struct time_axis *axis, const struct profile *profile)
{
    double column = (axis->to - axis->from) / axis->width;
    int64_t started = profile->meta.started;
    int64_t step = started ? clock_step(column * LEAST_GAP) : decimal_step(column * LEAST_GAP);
    if (started && decimals_of(step))
        step = clock_step(column * (LEAST_GAP + 1 + decimals_of(step)));
    int64_t from = (int64_t)ceil(axis->from), past = (started % step + from % step) % step;
    return (struct ticks){from + (step - past) % step, step};
}

struct quantity tick_text(const struct profile *profile, int64_t time, int64_t step)
{
    struct quantity out = moment_text(profile, time);
    if (!strchr(out.text, ':')) {
        snprintf(out.text, sizeof out.text, "%.10g s", (double)time / ONE_SECOND);
        return out;
    }
    char *point = strrchr(out.text, '.');
    snprintf(point, sizeof out.text - (size_t)(point - out.text), ".%06d",
             (int)((profile->meta.started + time) % ONE_SECOND));
    point[decimals_of(step) ? 1 + decimals_of(step) : 0] = '\0';
    return out;
}
