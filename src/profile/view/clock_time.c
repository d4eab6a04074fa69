#include "profile/view/clock_time.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "profile/weight.h"

/* Moments are microseconds since 1970. */
#define MILLION INT64_C(1000000)

/* These four return what follows the part that they read, or NULL if it is wrong. */

static const char *read_date(const char *text, struct clock_time *time)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (!rest)
        return text;
    time->parts = date;
    time->has_date = true;
    timegm(&date);
    return date.tm_mday == time->parts.tm_mday && (*rest == ' ' || *rest == 'T') ? rest + 1 : NULL;
}

static const char *read_fraction(const char *text, struct clock_time *time)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    for (; isdigit((unsigned char)*text); text++) {
        if (time->precision > 1) {
            time->precision /= 10;
            time->fraction += time->precision * (*text - '0');
        }
    }
    return text;
}

static const char *read_time_of_day(const char *text, struct clock_time *time)
{
    time->precision = 60 * MILLION;
    text = strptime(text, "%H:%M", &time->parts);
    if (!text || *text != ':')
        return text;
    time->precision = MILLION;
    text = strptime(text, ":%S", &time->parts);
    return text && *text == '.' ? read_fraction(text + 1, time) : text;
}

static const char *read_zone(const char *text, struct clock_time *time)
{
    struct tm zone = {0};
    text += *text == ' ';
    time->has_zone = *text != '\0';
    if (!time->has_zone || strcmp(text, "UTC") == 0)
        return "";
    text = strptime(text, "%z", &zone);
    time->offset = (int)zone.tm_gmtoff;
    return text;
}

bool clock_time_parse(const char *text, struct clock_time *time)
{
    *time = (struct clock_time){.text = text};
    const char *rest = read_date(text, time);
    rest = rest ? read_time_of_day(rest, time) : NULL;
    rest = rest ? read_zone(rest, time) : NULL;
    return rest && !*rest && time->parts.tm_sec < 60;
}

struct span {
    int64_t start, end;
};

/* 0 if the time, at its precision, touches the span. */
static int64_t distance(const struct clock_time *time, int64_t moment, struct span span)
{
    return MAX(0, MAX(span.start - (moment + time->precision - 1), moment - span.end));
}

/* The time on a day counted from that of `near`, unless it has a date. Returns false if the local
 * clock never showed it with summer time so. */
static bool moment_on(const struct clock_time *time, int64_t near, int day, bool in_summer,
                      int64_t *moment)
{
    struct tm parts = time->parts;
    if (!time->has_date) {
        struct tm date = {0};
        time_t seconds = (time_t)(near / MILLION);
        gmtime_r(&seconds, &date);
        parts.tm_year = date.tm_year;
        parts.tm_mon = date.tm_mon;
        parts.tm_mday = date.tm_mday + day;
    }
    parts.tm_isdst = in_summer;
    time_t seconds = time->has_zone ? timegm(&parts) - time->offset : mktime(&parts);
    *moment = seconds * MILLION + time->fraction;
    return parts.tm_hour == time->parts.tm_hour && parts.tm_min == time->parts.tm_min;
}

/* The first that is nearest to the span; INT64_MAX for a time that a change of clocks skipped. */
static int64_t nearest_moment(const struct clock_time *time, struct span span)
{
    int64_t best = INT64_MAX, least = INT64_MAX;
    for (int day = -2; day <= 2; day++) {
        for (int in_summer = 1; in_summer >= 0; in_summer--) {
            int64_t moment = 0;
            if (moment_on(time, span.start, day, in_summer, &moment) &&
                distance(time, moment, span) < least) {
                least = distance(time, moment, span);
                best = moment;
            }
        }
    }
    return best;
}

static bool explain_span(const struct profile *profile, struct error *error)
{
    char dates[2][32] = {"", ""}, zone[32] = "";
    for (int i = 0; i < 2; i++) {
        struct tm parts = {0};
        time_t seconds = (time_t)((profile->meta.started + i * profile->meta.duration) / MILLION);
        localtime_r(&seconds, &parts);
        strftime(dates[i], sizeof dates[i], "%F ", &parts);
        strftime(zone, sizeof zone, "%Z", &parts);
    }
    return error_cure(error, "it runs from %s%s to %s%s %s", dates[0], moment_text(profile, 0).text,
                      strcmp(dates[0], dates[1]) == 0 ? "" : dates[1],
                      moment_text(profile, profile->meta.duration).text, zone);
}

static bool refuse_outside(const char *option, const struct clock_time *time,
                           const struct profile *profile, struct error *error)
{
    error_set(error, "%s %s is outside the recording", option, time->text);
    return explain_span(profile, error);
}

static bool check_has_clock(const struct profile *profile, struct error *error)
{
    if (!(profile->traits & HAS_TIMES)) {
        error_set(error, "--from and --to need sample times, and this profile has none");
        return error_cure(error, "wallprof's own recordings have them");
    }
    if (profile->meta.started)
        return true;
    error_set(error, "this profile does not say when it began, so it has no clock times");
    return error_cure(error, "give --from and --to in seconds since its start");
}

/* A range may reach beyond the recording. A lone time outside it is more likely in the wrong zone
 * than meant to choose all of it. */
bool clock_times_apply(const struct clock_time *from, const struct clock_time *to,
                       const struct profile *profile, struct view_options *view,
                       struct error *error)
{
    if (!from->text && !to->text)
        return true;
    if (!check_has_clock(profile, error))
        return false;
    struct span whole = {profile->meta.started, profile->meta.started + profile->meta.duration};
    bool is_range = from->text && to->text;
    int64_t start =
        from->text ? nearest_moment(from, whole) : whole.start + llround(view->from * 1e6);
    if (from->text && (start >= whole.end || (!is_range && distance(from, start, whole))))
        return refuse_outside("--from", from, profile, error);
    start = MAX(start, whole.start);
    view->from = (double)(start - whole.start) / 1e6;
    if (to->text) {
        int64_t end = nearest_moment(to, (struct span){start, whole.end});
        if (end == INT64_MAX || end <= whole.start || (!is_range && distance(to, end, whole)))
            return refuse_outside("--to", to, profile, error);
        view->to = (double)(end - whole.start) / 1e6;
    }
    if (view->to <= 0 || view->from < view->to)
        return true;
    error_set(error, "--from is not before --to in this recording");
    return explain_span(profile, error);
}
