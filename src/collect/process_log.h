/* The CPU time and the titles of each process, over the time that no slice has taken yet. The
 * collector has only totals, and a slice ends in the past. Times are microseconds of the profile.
 */
#ifndef WALLPROF_COLLECT_PROCESS_LOG_H
#define WALLPROF_COLLECT_PROCESS_LOG_H

#include "collect/collector.h"
#include "profile/copy.h"

/* Starts as {0}. It holds no id of the collector's. */
struct process_log {
    struct int_map processes; /* from a hash of a pid and a start to a `struct logged_process` */
};

/* Notes what has changed in the live targets, as of `time`. */
void process_log_look(struct process_log *log, struct collector *collector, int64_t time);

/* Gives the slice `copy->to` the processes that lived from `start` to `end`, with the times and
 * titles of that span, and enters them in `copy->known`. `copy->from` is the collector's. */
void process_log_take(struct process_log *log, struct profile_copy *copy, int64_t start,
                      int64_t end);
void process_log_free(struct process_log *log);

#endif
