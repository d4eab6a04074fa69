/* When to take the next round. All times are in nanoseconds. */
#ifndef WALLPROF_RECORD_SCHEDULE_H
#define WALLPROF_RECORD_SCHEDULE_H

#include <stdbool.h>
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
    double cost;     /* that nearly all rounds stay under */
    uint64_t weight; /* of the next round: how many intervals it stands for */
};

/* The first round is due at once. */
void schedule_init(struct schedule *schedule, int64_t interval, double max_share, int64_t now,
                   uint64_t seed);

/* For rounds that do not pause the target, before schedule_advance(). A round costs more while
 * threads run; if that decided when the next one comes, sleep would get more than its share. So the
 * first rounds lengthen an interval that is too short, and later ones take more weight instead. */
void schedule_note_cost(struct schedule *schedule, int64_t cost);

/* Whether the cost is so near the interval that the next one must be exact. If not, any figure
 * above the true one does as well. */
bool schedule_is_tight(const struct schedule *schedule);

/* Sets `due`, after a round that ended at `now` and held the whole target for `pause`. */
void schedule_advance(struct schedule *schedule, int64_t now, int64_t pause);

#endif
