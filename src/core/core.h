/* --gcore: a core file beside the profile. */
#ifndef WALLPROF_CORE_CORE_H
#define WALLPROF_CORE_CORE_H

#include "record/recorder.h"

/* "core.PID" in the folder of `output`, which may be NULL or "-". The caller frees it. */
char *core_default_path(const char *output, pid_t pid);

/* Tells, before anything is paused, whether there is a gdb, and a place with room for the core. */
bool core_check(const struct engine_config *config, const char *path, struct error *error);

/* The part of core_check() that is about the path. */
bool core_check_path(const char *path, struct error *error);

/* Says that the target will pause, then writes the core atomically, with mode 0600. `name` is
 * for the messages. `pause` gets the nanoseconds that the target was paused. */
bool core_write(struct recorder *recorder, const struct engine_config *config, const char *path,
                const char *name, int64_t *pause, struct error *error);

#endif
