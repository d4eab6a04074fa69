/* Whether a frame's place follows from the stack pointer alone. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FRAME_SIZE_H
#define WALLPROF_SYMBOLS_UNWIND_FRAME_SIZE_H

#include <stdbool.h>
#include <stdint.h>

#include "symbols/image.h"

/* True if the unwind table puts the caller at a fixed distance from the stack pointer at this
 * address (for a caller, the return address less 1). It opens the tables, so keep the answer. */
bool unwind_has_fixed_frame(const struct image *image, uint64_t image_address);

#endif
