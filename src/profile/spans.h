/* A set of times, as spans that are in order and apart. */
#ifndef WALLPROF_PROFILE_SPANS_H
#define WALLPROF_PROFILE_SPANS_H

#include <stddef.h>
#include <stdint.h>

struct time_span {
    int64_t start, end;
    int64_t before; /* the length of all earlier spans */
};

/* Starts as {0}; the caller frees `items`. */
struct span_list {
    struct time_span *items;
    size_t count, capacity;
};

/* It may be empty or overlap the last, but must not start before that. */
void spans_add(struct span_list *spans, int64_t start, int64_t end);
/* The index of the first that ends after `time`, or their count. */
size_t spans_after(const struct span_list *spans, int64_t time);
/* How much of the time from `start` to `end` is in the set. */
int64_t spans_time(const struct span_list *spans, int64_t start, int64_t end);

#endif
