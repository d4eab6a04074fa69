/* One figure before and after, and whether chance could explain the difference. */
#ifndef WALLPROF_ANALYSIS_CHANGE_H
#define WALLPROF_ANALYSIS_CHANGE_H

#include "analysis/visits.h"
#include "base/text.h"

/* The totals of some threads on one side, before states and functions were filtered. */
struct diff_totals {
    double weight;       /* in the profile's unit */
    double microseconds; /* 0 if unknown */
    double samples;      /* the observations behind it; likewise */
    bool is_sampled;     /* the weight counts samples */
    bool is_ordered;     /* its stacks are known in their order, and so are visits */
};

/* What the shares of both sides are relative to. */
struct diff_scale {
    struct diff_totals base, now;
};

struct change {
    double base, now; /* percent, or seconds */
    double delta;     /* now less base */
    double size;      /* of `delta` without its sign, in percent of the whole or of the total */
    bool in_seconds;
    bool noise; /* chance could well explain it */
};

/* The visits are in the units of the totals' weights. */
struct change change_of_share(const struct diff_scale *scale, const struct visits *base,
                              const struct visits *now);
/* The visits are in microseconds. `total` is the change that this one is a part of, or NULL. */
struct change change_of_time(const struct diff_scale *scale, const struct visits *base,
                             const struct visits *now, const struct change *total);

/* The delta in percent of the base; infinite if that is 0 and the delta is not. */
double change_relative(struct change change);
/* Whether the delta is too small to show in the texts below. */
bool change_is_negligible(struct change change);
/* Its `base` or `now`: "12.50%", "1.250 s". */
struct quantity change_level_text(struct change change, double level);
/* "+12.50", "+1.250 s". */
struct quantity change_delta_text(struct change change);
/* "1.000 s before, 2.000 s after: +1.000 s (+100.0%)". The caller frees it. */
char *change_sentence(struct change change);

#endif
