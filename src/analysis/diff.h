/* A view's base and its profile, side by side. Threads are paired by the name of their pool, within
 * groups of like processes, so that runs with different ids compare. */
#ifndef WALLPROF_ANALYSIS_DIFF_H
#define WALLPROF_ANALYSIS_DIFF_H

#include "analysis/change.h"
#include "profile/view/view.h"

/* A run that the view shows. `start` is the weight that comes before it in its sequence, with what
 * the filters left out. Weights are microseconds if times are compared. */
struct segment {
    stack_id stack;
    double start, weight;
};

/* The segments of a thread, or of all short-lived threads of a pool, one after the other: each of
 * those alone would seem never to vary. */
struct sequence {
    struct segment *segments;
    size_t count, capacity;
    double length;
};

struct sequence_list {
    struct sequence *items; /* the first is that of the short-lived threads */
    size_t count, capacity;
};

struct diff_pool {
    /* In the diff's profile: "cc1", or "ceph-osd: tp_osd_tp"; 0 if a side has no threads. */
    string_id name;
    /* With several processes: the name and kind of its group. Its threads have their own name. */
    string_id process, kind;
    bool is_process;                   /* all processes of the group have only one thread */
    const struct thread *base, *now;   /* with no runs or members where a side lacks it */
    struct sequence_list sequences[2]; /* of the base, then of the new side */
    struct diff_scale scale;
};

struct diff {
    struct profile *profile; /* the stacks of both sides, without times */
    struct diff_pool *pools; /* in order of appearance */
    size_t pool_count;
    struct diff_scale scale; /* of all threads */
    bool by_time;            /* else by share */
    /* Of the time that elapsed, if times are compared and nothing is filtered out; else of all that
     * the view shows, summed over its threads. */
    struct change total;
    bool total_is_elapsed;
};

/* The view must have a base. The diff keeps no pointer to it. */
void diff_open(struct diff *diff, const struct view *view);
void diff_close(struct diff *diff);

/* In place of a pool's index: all pools. */
#define DIFF_MERGED SIZE_MAX

/* Calls visits_add() for each key that a segment counts towards. */
typedef void key_finder(void *context, struct visit_counter *counter,
                        const struct segment *segment);

/* The change for each of `count` keys, in one pool or in all. The caller frees the changes. */
struct change *diff_changes(const struct diff *diff, size_t pool, size_t count, key_finder *find,
                            void *context);

/* The change in all that the view shows of a pool, or of all pools. */
struct change diff_pool_change(const struct diff *diff, size_t pool);

/* The same for all pools with that `process`. */
struct change diff_process_change(const struct diff *diff, string_id process);

/* "Total time" or "Time in this view", for the `total` of a diff by time. */
const char *diff_total_name(const struct diff *diff);

#endif
