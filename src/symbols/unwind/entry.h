/* Where threads begin. A stack that ends anywhere else has been cut. */
#ifndef WALLPROF_SYMBOLS_UNWIND_ENTRY_H
#define WALLPROF_SYMBOLS_UNWIND_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "symbols/image.h"

/* Whether a frame at this address (for a caller, the return address less 1) is rightly a thread's
 * outermost. It may search all the image's symbols, so keep the answer. */
bool unwind_is_entry_point(const struct image *image, uint64_t image_address);

/* The same, for one who has the image's tables open. */
struct tables;
bool entry_point_in(struct tables *tables, uint64_t address);

#endif
