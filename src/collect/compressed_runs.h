/* Keeps the older runs of a recording compressed, since nothing reads them until it is over. */
#ifndef WALLPROF_COLLECT_COMPRESSED_RUNS_H
#define WALLPROF_COLLECT_COMPRESSED_RUNS_H

#include "profile/profile.h"

/* A thread's last runs stay in the profile: engines extend and amend those of the present wait. */
enum {
    RUNS_LEFT_UNSHELVED = 16
};

/* Starts as {0}. */
struct shelf {
    struct bale *bales; /* oldest first */
    size_t count, capacity;
    size_t run_count;
};

/* Moves a thread's older runs out of a profile with times, once there are enough to be worth it. */
void shelf_store(struct shelf *shelf, struct profile *profile, size_t thread_index);
/* Puts all runs back, and leaves the shelf empty. */
void shelf_restore(struct shelf *shelf, struct profile *profile);
void shelf_free(struct shelf *shelf);

#endif
