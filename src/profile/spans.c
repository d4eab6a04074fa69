#include "profile/spans.h"

#include <sys/param.h>

#include "base/alloc.h"

void spans_add(struct span_list *spans, int64_t start, int64_t end)
{
    struct time_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    int64_t before = last ? last->before + last->end - last->start : 0;
    if (last && start <= last->end)
        last->end = MAX(last->end, end);
    else if (start < end)
        ARRAY_PUSH(spans->items, spans->count, spans->capacity,
                   (struct time_span){start, end, before});
}

size_t spans_after(const struct span_list *spans, int64_t time)
{
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int64_t time_until(const struct span_list *spans, int64_t time)
{
    const struct time_span *span = &spans->items[MIN(spans_after(spans, time), spans->count - 1)];
    return span->before + MAX(MIN(time, span->end) - span->start, 0);
}

int64_t spans_time(const struct span_list *spans, int64_t start, int64_t end)
{
    return spans->count && start < end ? time_until(spans, end) - time_until(spans, start) : 0;
}
