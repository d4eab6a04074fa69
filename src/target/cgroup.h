/* The processes of a control group, of version 1 or 2. */
#ifndef WALLPROF_TARGET_CGROUP_H
#define WALLPROF_TARGET_CGROUP_H

#include "base/error.h"
#include "target/process.h"

/* The group's folder, given that or its path as /proc/PID/cgroup shows it. The caller frees it.
 * NULL if there is no such group. */
char *cgroup_find_folder(const char *path, struct error *error);

/* Replaces the list with the processes in that group and below it, each once, by rising pid. Those
 * outside our PID namespace are left out. The code is ENOENT if the group is gone. */
bool cgroup_list_processes(const char *folder, struct tid_list *list, struct error *error);

#endif
