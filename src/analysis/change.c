#include "analysis/change.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "profile/weight.h"

/* The two-sided critical value for p = 0.01. A tree has so many nodes that the usual 0.05 would
 * mark something in every diff. */
static const double NORMAL_LIMIT = 2.576;
/* The same with the Bonferroni correction for two tests. */
static const double NORMAL_LIMIT_OF_TWO = 2.807;
/* The machine's state can make two runs differ by this fraction, which no variance shows. */
static const double DRIFT = 0.05;
/* A trace times its waits exactly, but takes the stacks of running threads by sampling. */
static const double FINEST_MICROSECONDS = 1000;

/* Student's t for the same p, by the Cornish-Fisher expansion. A variance that was estimated
 * from few visits may be far too small. */
static double limit_for(const struct diff_scale *scale, const struct visits *base,
                        const struct visits *now)
{
    if (!scale->base.is_ordered && !scale->now.is_ordered)
        return NORMAL_LIMIT;
    double z = NORMAL_LIMIT_OF_TWO;
    double freedom =
        3 + (scale->base.is_ordered ? base->count : 0) + (scale->now.is_ordered ? now->count : 0);
    return z + (z * z + 1) * z / (4 * freedom) +
           ((5 * z * z + 16) * z * z + 3) * z / (96 * freedom * freedom);
}

static double interval_of(const struct diff_totals *totals)
{
    return totals->is_sampled && totals->samples > 0 ? totals->microseconds / totals->samples
                                                     : FINEST_MICROSECONDS;
}

/* The mean length of a visit, in microseconds. */
struct mean_length {
    double value, variance;
};

static struct mean_length mean_length(const struct diff_totals *totals, const struct visits *visits,
                                      bool in_microseconds)
{
    double unit = in_microseconds ? 1 : totals->microseconds / totals->weight;
    double mean = visits->weight / visits->count, interval = interval_of(totals);
    double spread = (visits->squares - mean * visits->weight) / (visits->count - 1) * unit * unit;
    return (struct mean_length){mean * unit, fmax(spread, interval * interval / 4) / visits->count};
}

/* Welch's test on the visits' lengths. It finds a wait that got longer or shorter even where the
 * number of waits is up to chance. Their lengths are skewed, so it has a stricter limit. */
static bool lengths_confirm(const struct diff_scale *scale, const struct visits *base,
                            const struct visits *now, double delta, bool in_microseconds)
{
    if (!scale->base.is_ordered || !scale->now.is_ordered || base->count < 2 || now->count < 2 ||
        scale->base.microseconds <= 0 || scale->now.microseconds <= 0)
        return false;
    struct mean_length before = mean_length(&scale->base, base, in_microseconds);
    struct mean_length after = mean_length(&scale->now, now, in_microseconds);
    double growth = delta > 0 ? after.value - before.value : before.value - after.value;
    return growth > fmin(before.value, after.value) / 4 &&
           growth > 1.25 * limit_for(scale, base, now) * sqrt(before.variance + after.variance);
}

/* The number of independent samples that would give the share with the same precision; 0 if the
 * visits do not tell, as when there are none. */
static double effective_samples(const struct diff_totals *totals, const struct visits *visits)
{
    double variance = visits->variance + visits->prior_variance;
    double rest = totals->weight - visits->weight;
    if (!totals->is_ordered || variance <= 0 || rest <= totals->weight * 1e-9)
        return 0;
    return visits->weight * rest / variance;
}

/* A side with no effective sample size takes the other's, scaled to its own length. */
static double observations(const struct diff_totals *totals, double own,
                           const struct diff_totals *other, double others)
{
    if (own <= 0 && others > 0)
        own = totals->microseconds > 0 && other->microseconds > 0
                  ? others * totals->microseconds / other->microseconds
                  : others * totals->samples / other->samples;
    return own > 0 ? own : totals->samples;
}

/* The two-proportion z-test. */
static bool share_is_noise(const struct diff_scale *scale, const struct visits *base,
                           const struct visits *now, const struct change *change)
{
    double middle = (change->base + change->now) / 2;
    bool is_ordered = scale->base.is_ordered || scale->now.is_ordered;
    if (change->size < 1e-9 || (is_ordered && change->size < DRIFT * fmin(middle, 100 - middle)))
        return true;
    if (lengths_confirm(scale, base, now, change->delta, false))
        return false;
    double of_base = effective_samples(&scale->base, base);
    double of_now = effective_samples(&scale->now, now);
    double before = observations(&scale->base, of_base, &scale->now, of_now);
    double after = observations(&scale->now, of_now, &scale->base, of_base);
    if (before <= 0 || after <= 0)
        return false;
    double pooled = (change->base * before + change->now * after) / (before + after);
    double variance = pooled * (100 - pooled) * (1 / before + 1 / after);
    /* Pooling alone would overrate a single sample in the shorter of two unequal profiles. */
    variance = fmax(variance, change->base * (100 - change->base) / before +
                                  change->now * (100 - change->now) / after);
    return change->size < limit_for(scale, base, now) * sqrt(variance);
}

struct change change_of_share(const struct diff_scale *scale, const struct visits *base,
                              const struct visits *now)
{
    struct change change = {
        .base = weight_percent(base->weight, scale->base.weight),
        .now = weight_percent(now->weight, scale->now.weight),
    };
    change.delta = change.now - change.base;
    change.size = fabs(change.delta);
    change.noise = share_is_noise(scale, base, now, &change);
    return change;
}

/* Equal counts of visits on both sides suggest that the program fixes their number, and then the
 * prior variance is left out. */
static double time_variance(const struct diff_totals *totals, const struct visits *visits,
                            bool counts_differ)
{
    double interval = interval_of(totals);
    if (!totals->is_ordered)
        return interval * (interval + (totals->is_sampled ? visits->weight : 0));
    /* Each end of a visit is known only to within an interval. */
    double of_ends = interval * fmin(interval * visits->count / 4, visits->weight);
    return interval * interval + fmax(visits->variance, of_ends) +
           (counts_differ ? visits->prior_variance : 0);
}

static bool time_is_noise(const struct diff_scale *scale, const struct visits *base,
                          const struct visits *now, const struct change *total)
{
    double delta = now->weight - base->weight;
    if (fabs(delta) <= DRIFT * base->weight)
        return true;
    /* What makes up half of a significant change in the total is significant, however few its
     * visits. */
    if (total && !total->noise && delta / 1e6 / total->delta >= 0.5)
        return false;
    if (lengths_confirm(scale, base, now, delta, true))
        return false;
    bool counts_differ = base->count != now->count;
    double variance = time_variance(&scale->base, base, counts_differ) +
                      time_variance(&scale->now, now, counts_differ);
    return fabs(delta) < limit_for(scale, base, now) * sqrt(variance);
}

struct change change_of_time(const struct diff_scale *scale, const struct visits *base,
                             const struct visits *now, const struct change *total)
{
    struct change change = {.base = base->weight / 1e6,
                            .now = now->weight / 1e6,
                            .in_seconds = true,
                            .noise = time_is_noise(scale, base, now, total)};
    change.delta = change.now - change.base;
    total = total ? total : &change;
    change.size = weight_percent(fabs(change.delta), fmax(total->base, total->now));
    return change;
}

double change_relative(struct change change)
{
    if (change.base > 0)
        return 100 * change.delta / change.base;
    return change.delta > 0 ? HUGE_VAL : 0;
}

bool change_is_negligible(struct change change)
{
    return fabs(change.delta) < (change.in_seconds ? 0.0005 : 0.005);
}

struct quantity change_level_text(struct change change, double level)
{
    struct quantity out;
    snprintf(out.text, sizeof out.text, change.in_seconds ? "%.3f s" : "%.2f%%", level);
    return out;
}

struct quantity change_delta_text(struct change change)
{
    struct quantity out;
    snprintf(out.text, sizeof out.text, change.in_seconds ? "%+.3f s" : "%+.2f",
             change_is_negligible(change) ? 0 : change.delta);
    return out;
}

char *change_sentence(struct change change)
{
    char relative[48] = "new";
    if (isfinite(change_relative(change)))
        snprintf(relative, sizeof relative, "%+.1f%%", change_relative(change));
    return must_format("%s before, %s after: %s (%s%s)",
                       change_level_text(change, change.base).text,
                       change_level_text(change, change.now).text, change_delta_text(change).text,
                       relative, change.noise ? ", noise" : "");
}
