/* Which control group a process has for a controller, and where that group's files are. */
#ifndef WALLPROF_TARGET_CGROUP_MOUNTS_H
#define WALLPROF_TARGET_CGROUP_MOUNTS_H

#include <stdbool.h>
#include <stddef.h>

/* From the text of /proc/PID/cgroup: the group in the version 1 hierarchy of `controller`, or for
 * "" that of version 2. It is named as in our cgroup namespace. NULL if there is no such hierarchy.
 * The caller frees it. */
char *cgroup_path_in(const char *groups, const char *controller);

/* The folder of such a group, given the text of /proc/self/mountinfo; NULL if no mount shows it.
 * Its first `*top` bytes are the mount point, above which no ancestor can be read. The caller frees
 * it. */
char *cgroup_mounted_folder(const char *mounts, const char *controller, const char *group,
                            size_t *top);

#endif
