/* The threads and processes of a join: which are one and the same, and what their parts add up to.
 */
#ifndef WALLPROF_PROFILE_JOIN_PROCESSES_H
#define WALLPROF_PROFILE_JOIN_PROCESSES_H

#include "profile/copy.h"
#include "profile/spans.h"

/* A part while it is added. Times are microseconds from the start of the join. */
struct joining {
    struct profile_copy copy;  /* whose `delay` is the start of the part, and may be below 0 */
    struct span_list recorded; /* its time, without its gaps */
    struct span_list fresh;    /* of that, what no earlier part had */
    bool follows_gap;
    size_t *threads; /* by its thread: the index in the join, or SIZE_MAX if it is left out */
};

/* Adds a share of `amount`, and stops short of an overflow. */
void add_share(int64_t *sum, int64_t amount, double share);

/* Starts as {0}. */
struct process_joiner {
    struct int_map threads;           /* from a number to the index */
    struct int_map latest;            /* from a pid to the last process that has it */
    struct joined_process *processes; /* by process of the join, less 1 */
    size_t count, capacity;
    struct int_map title_places, quota_places;
    struct named_title *titles;
    size_t title_count, title_capacity;
    struct process_quota *quotas;
    size_t quota_count, quota_capacity;
};

/* Copies the part's processes and threads, without their runs, and fills `part->threads`. Call it
 * before any frame is copied. */
void process_joiner_add(struct process_joiner *joiner, struct joining *part);

/* Once the join has its gaps: gives each process its title and quota, and puts the threads in the
 * order of their numbers. Frees the joiner. The profile must then be indexed anew. */
void process_joiner_finish(struct process_joiner *joiner, struct profile *joined);

#endif
