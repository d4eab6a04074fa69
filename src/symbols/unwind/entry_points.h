/* Where threads and fibers begin. A stack that ends anywhere else has been cut. */
#ifndef WALLPROF_SYMBOLS_UNWIND_ENTRY_POINTS_H
#define WALLPROF_SYMBOLS_UNWIND_ENTRY_POINTS_H

#include "symbols/unwind/cfi.h"

/* Whether a frame at this address (for a caller, the return address less 1) is a thread's true
 * outermost. */
bool entry_point_in(struct cfi *cfi, uint64_t address);

/* Whether this is the return address that a fiber's first function is given. No call comes before
 * it, so the address less 1 may be in another function. */
bool entry_is_fiber_start(const struct cfi *cfi, uint64_t return_address);

#endif
