/* When to take the next round. All times are in nanoseconds. */
#ifndef WALLPROF_ENGINE_SCHEDULE_H
#define WALLPROF_ENGINE_SCHEDULE_H

#include <stdint.h>

struct schedule {
    int64_t interval; /* the mean time that the target runs between rounds */
    double max_share; /* of the time that it may spend paused; 0 for no limit */
    uint64_t random;

    int64_t start;
    int64_t due;          /* of the next round */
    int64_t paused;       /* so far */
    double typical_pause; /* a moving mean */
    uint64_t rounds, pauses;
};

/* The first round is due at once. */
void schedule_init(struct schedule *schedule, int64_t interval, double max_share, int64_t now,
                   uint64_t seed);

/* Sets `due`, after a round that ended at `now` and held the whole target for `pause`. */
void schedule_advance(struct schedule *schedule, int64_t now, int64_t pause);

#endif
