/* How much memory we or a helper may take, before an allocation fails or the target runs short. */
#ifndef WALLPROF_TARGET_FREE_MEMORY_H
#define WALLPROF_TARGET_FREE_MEMORY_H

#include <stdint.h>

/* The least of what the machine, our control groups and our resource limits have left, in bytes. */
uint64_t memory_available(void);

#endif
