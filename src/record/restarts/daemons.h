/* Knows which targets are daemons, as against their workers and passing commands, and counts their
 * deaths.
 *
 * A daemon is a target given by its pid; or one of the name or control group that has no target for
 * a parent, and that was there at the start, has taken the place of a daemon of its name, or has
 * lasted a while. */
#ifndef WALLPROF_RECORD_RESTARTS_DAEMONS_H
#define WALLPROF_RECORD_RESTARTS_DAEMONS_H

#include "record/restarts/restart_log.h"
#include "target/process.h"

enum daemon_claim {
    CLAIM_NONE, /* it is only a descendant */
    CLAIM_GROUP,
    CLAIM_NAME,
    CLAIM_PID,
};

/* Starts as {0}. */
struct daemons {
    bool tells;     /* prints a line for an end, and for a successor */
    bool has_begun; /* later targets were not there at the start */
    struct relative *targets;
    size_t count, capacity;
    struct relative *ended; /* daemons whose end has yet to be judged */
    size_t ended_count, ended_capacity;
    struct vacancy *vacancies;
    size_t vacancy_count, vacancy_capacity;
    struct restart_log log;
};

void daemons_add(struct daemons *daemons, pid_t pid, uint64_t birth, pid_t parent,
                 enum daemon_claim claim);
/* For its name in /proc, at first and when that changes. */
void daemons_name(struct daemons *daemons, pid_t pid, uint64_t birth, const char *name,
                  enum daemon_claim claim);
/* It is a target no more: it has ended, or else it has left the selection or been refused. */
void daemons_remove(struct daemons *daemons, pid_t pid, uint64_t birth, bool has_ended);

/* After a look for new processes that began at `looked_at`, which finds any child that an ended
 * daemon left in its place. Returns the number of deaths since the last call. */
uint64_t daemons_judge(struct daemons *daemons, int64_t looked_at);

void daemons_free(struct daemons *daemons);

#endif
