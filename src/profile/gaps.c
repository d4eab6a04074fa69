#include "profile/gaps.h"

#include <sys/param.h>

/* The index of the first gap that ends after `time`, or their count. */
static size_t gap_after(const struct profile *profile, int64_t time)
{
    size_t low = 0;
    for (size_t high = profile->gap_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (profile->gaps[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t recorded_between(const struct profile *profile, int64_t start, int64_t end)
{
    int64_t time = end - start;
    for (size_t i = gap_after(profile, start);
         start < end && i < profile->gap_count && profile->gaps[i].start < end; i++)
        time -= MIN(profile->gaps[i].end, end) - MAX(profile->gaps[i].start, start);
    return time;
}

int64_t recorded_after(const struct profile *profile, int64_t start, int64_t length)
{
    int64_t time = start + length;
    for (size_t i = gap_after(profile, start);
         i < profile->gap_count && profile->gaps[i].start <= time; i++)
        time += profile->gaps[i].end - MAX(profile->gaps[i].start, start);
    return time;
}

int64_t recorded_since(const struct profile *profile, int64_t time)
{
    size_t next = gap_after(profile, time);
    return next ? profile->gaps[next - 1].end : 0;
}

int64_t recorded_until(const struct profile *profile, int64_t time)
{
    size_t next = gap_after(profile, time);
    return next < profile->gap_count ? profile->gaps[next].start : profile->meta.duration;
}
