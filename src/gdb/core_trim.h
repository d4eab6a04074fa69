/* Removes the holes that untouched mappings leave in gdb's core. A sparse file of terabytes could
 * not be copied or attached to a ticket. */
#ifndef WALLPROF_GDB_CORE_TRIM_H
#define WALLPROF_GDB_CORE_TRIM_H

#include "base/error.h"
#include "target/core_size.h"

/* Works in place. The mappings stay listed, with no bytes, as in the kernel's own cores. */
bool core_trim(int fd, const struct core_plan *plan, struct error *error);

#endif
