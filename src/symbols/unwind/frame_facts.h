/* What the unwind tables say of a frame that another unwinder, such as gdb, has found. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FRAME_FACTS_H
#define WALLPROF_SYMBOLS_UNWIND_FRAME_FACTS_H

#include "symbols/space/address_space.h"

enum frame_fact {
    FRAME_HAS_TABLE = 1,     /* which tells its caller; without one, gdb guesses */
    FRAME_FIXED_SIZE = 2,    /* its caller's stack pointer is at a fixed distance from its own */
    FRAME_OUTERMOST = 4,     /* a thread or a fiber begins here */
    FRAME_FIBER_START = 8,   /* it made no call, and is to be shown at its return address itself */
    FRAME_HIDES_CALLER = 16, /* it has no table and no frame, so the frame pointer skips one */
};

/* The facts of the frame at an address of the process (for a caller, the return address less 1).
 * The image keeps the answer. */
unsigned frame_facts(const struct address_space *space, uint64_t address);

#endif
