/* A profile's weights as text, as time and as shares. */
#ifndef WALLPROF_PROFILE_WEIGHT_H
#define WALLPROF_PROFILE_WEIGHT_H

#include "base/text.h"
#include "profile/profile.h"

/* The bare number, with no more decimals than it needs: "100", "2.5". */
struct quantity weight_number(double weight);
/* With its unit: "1 sample", "2.5 samples", "12.3 ms", "9000 events". */
struct quantity weight_text(enum weight_unit unit, double weight);

/* "12.3 ms" */
static inline struct quantity microseconds_text(double microseconds)
{
    return text_duration(microseconds / 1e6);
}

/* A moment, given in microseconds since the profile began: "16:37:39.9" in the local time zone,
 * with the date if the profile spans days; or "2.5 s" if the profile does not know when it began.
 */
struct quantity moment_text(const struct profile *profile, int64_t time);

/* The microseconds that one sample stands for, or 0 if that is unknown. */
double weight_interval(const struct profile *profile);
/* Whether the time that the profile's runs stand for is known. */
bool weight_is_time(const struct profile *profile);
/* That time, or 0. */
double weight_microseconds(const struct profile *profile, const struct run *run);

/* Says that the profile has too few samples for its shares to mean much; or NULL if it has enough,
 * or its weights are no count of samples. The caller frees it. */
char *weight_caution(const struct profile *profile);
/* The same of the base of a comparison, which may be NULL. */
char *weight_base_caution(const struct profile *base);

/* `part` in percent of `whole`; 0 if `whole` is 0. */
static inline double weight_percent(double part, double whole)
{
    return whole > 0 ? 100.0 * part / whole : 0;
}

#endif
