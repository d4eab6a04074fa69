/* What the collector gathered between two moments, compressed, with its times.
 *
 * Its threads and stacks are ids of the collector's profile, whose tables all windows share. */
#ifndef WALLPROF_COLLECT_WINDOW_H
#define WALLPROF_COLLECT_WINDOW_H

#include "profile/profile.h"

/* A stretch of one thread's time. */
struct sample {
    size_t thread; /* its index in the profile */
    struct run run;
};

/* Starts as {0}. Each thread's samples are in order of time. */
struct sample_list {
    struct sample *samples;
    size_t count, capacity;
};

struct window {
    /* Microseconds since the profile began. No run ends later, but one may start earlier. */
    int64_t start, end;

    /* The runs that became final in this window. */
    void *compressed;
    size_t size, run_count;
    /* Those that may yet grow or be amended, as they stand. A later window has them again, so they
     * count only in the last window of those that are joined. */
    struct sample_list open;
};

void window_compress(struct window *window, const struct sample_list *final);
/* Replaces the list's contents with the window's final runs. */
void window_decompress(const struct window *window, struct sample_list *final);
void window_free(struct window *window);

#endif
