/* The processes that the user asks for. */
#ifndef WALLPROF_RECORD_SELECTION_H
#define WALLPROF_RECORD_SELECTION_H

#include "base/error.h"
#include "target/process.h"

/* A process is selected if any member selects it. */
struct selection {
    struct tid_list pids; /* those that have these numbers at the start; no two alike */
    const char **names;   /* every process of one of these names, present and future */
    size_t name_count, name_capacity;
    const char *cgroup; /* the folder of a control group; with those below it. Or NULL */
    bool children;      /* the descendants of all of those, present and future */
};

static inline bool selection_is_empty(const struct selection *selection)
{
    return !selection->pids.count && !selection->name_count && !selection->cgroup;
}

/* Whether it can never be more than one process. */
static inline bool selection_is_one_pid(const struct selection *selection)
{
    return selection->pids.count == 1 && !selection->name_count && !selection->cgroup &&
           !selection->children;
}

/* Whether the process has exactly one of the names. `comm` is its name in /proc, which the kernel
 * may have cut; only then is anything read. */
bool selection_has_name(const struct selection *selection, pid_t pid, const char *comm);

/* Whether it is this wallprof, a helper that it has forked or a command that a helper runs, or the
 * --via server that runs it. */
bool selection_is_wallprof(pid_t pid);
/* Whether it has the variables of an --exec command, which tell one that has lost its parent. */
bool selection_is_exec_command(pid_t pid);

/* Replaces the list with the processes that are selected now, without their descendants: the pids
 * as given, then the others, oldest first. The others are never zombies, kernel threads or
 * wallprof. Fails if a name or the control group has no process. */
bool selection_find(const struct selection *selection, struct tid_list *found, struct error *error);

#endif
