/* Whether a process is held by the cgroup freezer, as after `docker pause`. */
#ifndef WALLPROF_TARGET_FREEZER_H
#define WALLPROF_TARGET_FREEZER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* False if the process's control group, of either version, is frozen or freezing, by itself or
 * through an ancestor. The cause begins "its control group is frozen" and names the group, so the
 * caller adds the context. True if the process is gone, or its group is under no mount of ours.
 * Reads a few small files, and waits for nothing. */
bool freezer_check(pid_t pid, struct error *error);

#endif
