/* The diagnosis of --why: where a profile's time went, and because of whom. */
#ifndef WALLPROF_ANALYSIS_FINDINGS_H
#define WALLPROF_ANALYSIS_FINDINGS_H

#include "analysis/deadlocks.h"
#include "analysis/stalls.h"

enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_WAIT,
    FINDING_STALL,
    FINDING_QUEUED, /* for a CPU */
    FINDING_BUSY,
    FINDING_STOPPED,
    FINDING_PLACE, /* much time in one function, in a profile that cannot tell how it was spent */
};

enum {
    MOST_HOT_FUNCTIONS = 3,
    MOST_IDLE_PEERS = 2,
};

struct hot_function {
    string_id name;
    double share; /* of a finding's cost, from 0 to 1 */
};

/* All ids and pointers are of the profile that was analysed. Sums are in its unit of weight. */
struct finding {
    enum finding_kind kind;
    double cost;        /* over all its threads */
    struct doing doing; /* who, where, and on what: the evidence to show */
    int64_t start, end; /* of a stall or a deadlock, or else of `doing.run`; in microseconds */

    /* From 0 to 1: how much of the time of `doing`'s threads was spent so, and how much running. */
    double share, running_share;
    struct cause_list causes;
    struct doing work; /* of a queue: what its foremost pool needed the CPU for */
    const struct deadlock *deadlock;
    const struct stall *stall; /* the costliest of `stall_count` in this place; or NULL */
    size_t stall_count;
    struct hot_function hot[MOST_HOT_FUNCTIONS]; /* of running code, by their own time */
    uint64_t key;                                /* its doing_key() */
};

struct findings {
    const struct profile *profile;
    struct time_judge *judge;
    struct finding *items; /* deadlocks, then the costliest first */
    size_t count, capacity;
    struct stall_list stalls; /* all of DEFAULT_STALL or more */
    struct deadlock_list deadlocks;

    int64_t start, end; /* the time that was looked at, in microseconds */
    size_t thread_count, process_count;
    size_t idle_threads;    /* as --hide-idle counts them */
    size_t resting_threads; /* others that were idle nearly throughout */
    size_t unknown_threads; /* asleep, with stacks too short to judge */
    /* The commonest idle waits on another process, which may yet be what the user looks for. */
    struct doing idle_peers[MOST_IDLE_PEERS];
    size_t idle_peer_count;
};

/* A profile without threads, or without waiting, has only shares of all its samples. */
static inline bool has_thread_times(const struct profile *profile)
{
    return profile->traits & HAS_THREADS && !(profile->traits & ON_CPU_ONLY);
}

/* Looks at the threads, times and functions that the options keep; a cause may lie outside them.
 * Fails only for options that the profile cannot serve. The profile must outlive the findings. */
bool findings_open(struct findings *findings, const struct profile *profile,
                   const struct view_options *options, struct error *error);
void findings_close(struct findings *findings);

#endif
