#include "profile/merge_times.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/spans.h"

/* In microseconds: a century. Only a damaged file is further off, and its times could overflow. */
static const int64_t LONGEST_MERGE = INT64_C(100) * 365 * 86400 * 1000000;

int64_t merge_start(struct profile *const *profiles, size_t count)
{
    int64_t first_start = INT64_MAX, last_start = 0;
    bool all_are_parts = true;
    for (size_t i = 0; i < count; i++) {
        const struct metadata *meta = &profiles[i]->meta;
        if (meta->started <= 0)
            return 0;
        first_start = MIN(first_start, meta->started);
        last_start = MAX(last_start, meta->started);
        all_are_parts &= meta->recording && meta->duration < LONGEST_MERGE;
    }
    if (all_are_parts && last_start - first_start < LONGEST_MERGE)
        return first_start;
    for (size_t i = 0; i < count; i++)
        if (last_start - profiles[i]->meta.started > profiles[i]->meta.duration)
            return 0;
    return first_start;
}

static int compare_starts(const void *left, const void *right)
{
    const struct time_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_gaps(struct profile *merged, struct profile *const *profiles, size_t count)
{
    struct time_span *recorded = NULL;
    size_t span_count = 0, capacity = 0;
    for (size_t i = 0; i < count; i++) {
        const struct profile *input = profiles[i];
        int64_t delay = input->meta.started - merged->meta.started;
        for (size_t k = 0; k <= input->gap_count; k++) {
            int64_t start = k ? input->gaps[k - 1].end : 0;
            int64_t end = k < input->gap_count ? input->gaps[k].start : input->meta.duration;
            ARRAY_PUSH(recorded, span_count, capacity,
                       (struct time_span){.start = delay + start, .end = delay + end});
        }
    }
    if (span_count)
        qsort(recorded, span_count, sizeof *recorded, compare_starts);
    int64_t at = 0;
    for (size_t i = 0; i < span_count; i++) {
        if (recorded[i].start > at)
            ARRAY_PUSH(merged->gaps, merged->gap_count, merged->gap_capacity,
                       (struct gap){at, recorded[i].start});
        at = MAX(at, recorded[i].end);
    }
    free(recorded);
}

void merge_gaps(struct profile *merged, struct profile *const *profiles, size_t count)
{
    merged->gap_count = 0;
    if (merged->meta.started)
        add_gaps(merged, profiles, count);
    merged->meta.unsampled = merged->meta.duration - profile_recorded_time(merged);
}
