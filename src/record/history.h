/* The closed windows of a recording, kept until they are joined into its profile. */
#ifndef WALLPROF_RECORD_HISTORY_H
#define WALLPROF_RECORD_HISTORY_H

#include "collect/collector.h"

/* Starts as {0}. A recording that runs for days must not use up the machine's memory, so past a
 * number of runs only their totals are kept. */
struct history {
    struct window *windows; /* oldest first */
    size_t count, capacity;
    size_t run_count;
    struct sample_list open; /* of the newest window */
    struct profile *totals;  /* once times are dropped; it has only threads and their runs */
};

/* Takes over the collector's next window. */
void history_add(struct history *history, struct collector *collector, struct window window);

/* Copies the history, still compressed, and returns a profile for history_join() to complete with
 * that copy. Neither shares anything with the collector, so another thread may do the joining. */
NEVER_NULL struct profile *history_copy(const struct history *history,
                                        const struct collector *collector, struct history *copy);
/* Puts all runs into such a profile or, after the last window, into the collector's. Frees the
 * history. */
void history_join(struct history *history, struct profile *profile);

void history_free(struct history *history);

#endif
