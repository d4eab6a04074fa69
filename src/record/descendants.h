/* Knows which processes descend from a set of others. */
#ifndef WALLPROF_RECORD_DESCENDANTS_H
#define WALLPROF_RECORD_DESCENDANTS_H

#include "base/hash.h"
#include "collect/perf/fork_events.h"
#include "target/process.h"

/* Starts as {0}. */
struct descendants {
    struct int_map births; /* of the members, by pid; some have ended since */
    struct int_map recent; /* the pids that were added since the last update */
    /* By pid: not 0 if the last fork that gave it out was by a member or a descendant. */
    struct int_map lineage;
    struct fork_events events;
    uint64_t mark, marked_birth; /* see descendants_mark(); 0 for none */
    struct int_map forked;       /* from the last update: by pid, the one that forked it */
};

/* From now on it follows every fork, if the kernel allows that. */
void descendants_watch_forks(struct descendants *family);
/* If forks cannot be followed, gives a process that we have started a mark that its descendants
 * inherit: a soft RLIMIT_LOCKS, which Linux has not enforced since 2.4. Adopting the orphans would
 * not do, as it changes which process groups get SIGHUP. */
void descendants_mark(struct descendants *family, pid_t pid);
/* Takes in the forks so far, and fills `forked`. */
void descendants_update(struct descendants *family);
/* The pids that it knows and that no process has now. The caller frees the map. */
struct int_map descendants_list_ended(const struct descendants *family);
/* After the update that followed that list: drops those, also from another map by pid. */
void descendants_drop(struct descendants *family, const struct int_map *ended,
                      struct int_map *other);

/* Makes it a member, whose children are descendants. */
void descendants_add(struct descendants *family, pid_t pid, uint64_t birth);
/* The pid of the member whose child it is, or was; or else 0. For an orphan that only has the
 * mark, it is its present parent. */
pid_t descendants_find_parent(const struct descendants *family, pid_t pid,
                              const struct thread_stat *stat);

void descendants_free(struct descendants *family);

#endif
