#include "profile/weight.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* With fewer, one sample is over 5% of a thread, and a share of 50% may be off by 22 points. */
enum {
    ENOUGH_SAMPLES = 20
};

static const int64_t DAY = INT64_C(86400000000); /* microseconds */

struct quantity weight_number(double weight)
{
    struct quantity out;
    if (weight >= 1e18 || (weight > 0 && weight < 0.001)) {
        snprintf(out.text, sizeof out.text, "%.3g", weight);
        return out;
    }
    snprintf(out.text, sizeof out.text, "%.*f", weight == floor(weight) ? 0 : 3, weight);
    if (strchr(out.text, '.')) {
        size_t length = strlen(out.text);
        while (out.text[length - 1] == '0')
            length--;
        out.text[length - (out.text[length - 1] == '.')] = '\0';
    }
    return out;
}

struct quantity moment_text(const struct profile *profile, int64_t time)
{
    struct quantity out;
    struct tm parts;
    int64_t moment = profile->meta.started + time;
    time_t seconds = (time_t)(moment / 1000000);
    if (profile->meta.started && localtime_r(&seconds, &parts)) {
        bool has_days = profile->meta.duration > DAY;
        size_t length = strftime(out.text, sizeof out.text, has_days ? "%F %T" : "%T", &parts);
        snprintf(out.text + length, sizeof out.text - length, ".%d",
                 (int)(moment % 1000000 / 100000));
    } else {
        snprintf(out.text, sizeof out.text, "%.1f s", (double)time / 1e6);
    }
    return out;
}

struct quantity weight_text(enum weight_unit unit, double weight)
{
    if (unit == UNIT_MICROSECONDS)
        return microseconds_text(weight);
    struct quantity out = weight_number(weight);
    size_t length = strlen(out.text);
    snprintf(out.text + length, sizeof out.text - length, " %s%s",
             unit == UNIT_SAMPLES ? "sample" : "event", weight == 1 ? "" : "s");
    return out;
}

static bool samples_wall_time(const struct profile *profile)
{
    return profile->unit == UNIT_SAMPLES && !(profile->traits & ON_CPU_ONLY);
}

double weight_interval(const struct profile *profile)
{
    const struct metadata *meta = &profile->meta;
    return samples_wall_time(profile) && meta->rounds
               ? (double)(meta->duration - meta->unsampled) / (double)meta->rounds
               : 0;
}

bool weight_is_time(const struct profile *profile)
{
    return profile->unit == UNIT_MICROSECONDS || weight_interval(profile) > 0 ||
           (samples_wall_time(profile) && profile->traits & HAS_TIMES);
}

double weight_microseconds(const struct profile *profile, const struct run *run)
{
    if (profile->unit == UNIT_MICROSECONDS)
        return run->weight;
    if (samples_wall_time(profile) && run->duration > 0)
        return (double)run->duration;
    return run->weight * weight_interval(profile);
}

char *weight_caution(const struct profile *profile)
{
    /* The counts of folded stacks may be anything. */
    if (profile->unit != UNIT_SAMPLES || !(profile->traits & HAS_THREADS))
        return NULL;
    double most = (double)profile->meta.rounds;
    for (size_t i = 0; i < profile->thread_count && most < ENOUGH_SAMPLES; i++) {
        const struct thread *thread = &profile->threads[i];
        most = fmax(most, thread_weight(thread) / fmax(thread->members, 1));
    }
    if (most <= 0 || most >= ENOUGH_SAMPLES)
        return NULL;
    return must_format("too few samples for the shares to mean much: %s a thread at most",
                       weight_number(most).text);
}

char *weight_base_caution(const struct profile *base)
{
    char *caution = base ? weight_caution(base) : NULL;
    char *text = caution ? must_format("the base profile has %s", caution) : NULL;
    free(caution);
    return text;
}
