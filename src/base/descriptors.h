/* The limit on open files. */
#ifndef WALLPROF_BASE_DESCRIPTORS_H
#define WALLPROF_BASE_DESCRIPTORS_H

#include <sys/resource.h>

#include "base/error.h"

/* Raises the soft limit as far as it may go, for good, and returns it. */
rlim_t descriptors_raise_limit(void);

/* Lowers it to `most`, or with 0 to the limit that wallprof was given. For base/child. */
void descriptors_limit_for_exec(rlim_t most);

/* Makes sure that `count` more files, 32 at most, can be opened, raising the soft limit if need
 * be. Without any to spare, a file of /proc would seem to be missing, and a live thread gone. */
bool descriptors_ensure(int count, struct error *error);

#endif
