/* What the images say of the frames that another unwinder has found, such as gdb. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FRAME_FACTS_H
#define WALLPROF_SYMBOLS_UNWIND_FRAME_FACTS_H

#include "base/hash.h"
#include "symbols/space/address_space.h"

enum frame_fact {
    FRAME_HAS_TABLE = 1,   /* which tells its caller; without one, gdb guesses */
    FRAME_FIXED_SIZE = 2,  /* its caller's stack pointer is at a fixed distance from its own */
    FRAME_OUTERMOST = 4,   /* a thread or a fiber begins here */
    FRAME_FIBER_START = 8, /* it made no call, and is to be shown at its return address itself */
    FRAME_HIDES_CALLER =
        16, /* it has neither a table nor a frame, so the frame pointer skips one */
};

/* Keeps the answers. Starts as {0}, and the images must outlive it. */
struct frame_facts {
    struct int_map tables;  /* by image */
    struct int_map answers; /* by a hash of image and address */
};

/* The facts of the frame at an address of the process (for a caller, the return address less 1).
 * `region` holds the address, or is NULL. */
unsigned frame_facts_at(struct frame_facts *facts, const struct region *region, uint64_t address);

void frame_facts_free(struct frame_facts *facts);

#endif
