/* What other threads did during a stall. */
#ifndef WALLPROF_ANALYSIS_MEANWHILE_H
#define WALLPROF_ANALYSIS_MEANWHILE_H

#include "analysis/doing.h"

enum {
    MOST_MEANWHILE = 3
};

/* Fills `out` with what threads, but for those whose indexes are keys of `stalled`, did for most of
 * the time from `start` to `end` and not as a rule; the likeliest cause first. `member` is one of
 * the stalled. Returns how many. */
size_t meanwhile_find(struct time_judge *judge, const struct thread *member, int64_t start,
                      int64_t end, const struct int_map *stalled, struct doing out[MOST_MEANWHILE]);

#endif
