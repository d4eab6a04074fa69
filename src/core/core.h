/* --gcore: core files beside the profile. */
#ifndef WALLPROF_CORE_CORE_H
#define WALLPROF_CORE_CORE_H

#include "record/recorder.h"

/* A core that is to be written. */
struct core {
    pid_t pid;
    uint64_t birth; /* as process_birth() gave it when the core was asked for; 0 if remote */
    char *path;     /* NULL for one that is only inside a bundle */
};

/* Starts as {0}, and owns the paths. */
struct core_list {
    struct core *cores;
    size_t count, capacity;
};

void core_list_free(struct core_list *list);

/* Replaces `pids` with the processes that get a core: those given by number, and the one process of
 * each name. Fails if a name has none or several. Descendants never get one. */
bool core_choose(const struct selection *selection, struct tid_list *pids, struct error *error);

/* "core.PID" in the folder of `output`, which may be NULL or "-". The caller frees it. */
char *core_default_path(const char *output, pid_t pid);

/* Tells, before anything is paused, whether there is a gdb, and a place with room for them all.
 * The list is not empty, and they go to one folder. */
bool core_check(const struct engine_config *config, const struct core_list *list,
                struct error *error);

/* The part of core_check() that is about a path. */
bool core_check_path(const char *path, struct error *error);

/* Whether the process is still the one that the core was asked of. Not for a remote one. */
bool core_check_alive(const struct core *core, struct error *error);

/* Says that the process will pause, then writes the core atomically, with mode 0600. `name` is
 * for the messages. `pause` gets the nanoseconds that the process was paused. */
bool core_write(struct recorder *recorder, const struct engine_config *config,
                const struct core *core, const char *name, int64_t *pause, struct error *error);

#endif
