/* Tells a blocked thread, which waits in the middle of its work, from an idle one, which waits for
 * work. --why, --stalls, --waits, --hide-idle and the viewer all go by this. */
#ifndef WALLPROF_PROFILE_VIEW_TIME_USE_H
#define WALLPROF_PROFILE_VIEW_TIME_USE_H

#include "profile/view/call_site.h"
#include "profile/view/lifetimes.h"
#include "profile/view/peers.h"

enum time_use {
    USE_UNKNOWN, /* the profile has no state for it, and the stack does not tell */
    USE_RUNNING,
    USE_QUEUED, /* for a CPU */
    USE_BLOCKED,
    USE_IDLE, /* asleep, with no evidence that it is blocked */
    USE_STOPPED,
    USE_COUNT,
};

/* The evidence of a whole profile. It should be the source of a view, since a filter takes
 * evidence away. The profile must outlive it, and not change. */
struct time_judge;

NEVER_NULL struct time_judge *time_judge_new(const struct profile *profile);
/* Accepts NULL. */
void time_judge_free(struct time_judge *judge);

/* For one of the profile's threads, and a run of it or a part of one. */
enum time_use time_use_of(struct time_judge *judge, const struct thread *thread,
                          const struct run *run);
/* Whether a sleep is for a lock, by its record or by the names in its stack. */
bool time_judge_finds_lock(struct time_judge *judge, const struct activity *activity);
/* Whether another thread was ever blocked on a lock that this one held. */
bool time_judge_finds_holder(const struct time_judge *judge, const struct thread *thread);

/* What the judge has worked out of its profile, for others to use. */
struct call_sites *time_judge_sites(struct time_judge *judge);
const struct peer_index *time_judge_peers(const struct time_judge *judge);
const struct lifetime *time_judge_lifetimes(const struct time_judge *judge);

/* "blocked", "idle" and so on. */
const char *time_use_name(enum time_use use);

#endif
