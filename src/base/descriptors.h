/* The limit on open files. */
#ifndef WALLPROF_BASE_DESCRIPTORS_H
#define WALLPROF_BASE_DESCRIPTORS_H

#include "base/error.h"

/* Makes sure that `count` more files, 32 at most, can be opened, raising the soft limit if need
 * be. Without any to spare, a file of /proc would seem to be missing, and a live thread gone. */
bool descriptors_ensure(int count, struct error *error);

#endif
