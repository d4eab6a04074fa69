/* How much memory a helper may take before the target, which shares it, would suffer. */
#ifndef WALLPROF_CAPTURE_BUNDLE_HEADROOM_H
#define WALLPROF_CAPTURE_BUNDLE_HEADROOM_H

#include <stdint.h>

/* The least of what the machine and our control groups have left, in bytes. */
uint64_t memory_headroom(void);

#endif
