/* Rules for Go's code, from the table that its runtime uses. */
#ifndef WALLPROF_SYMBOLS_UNWIND_GO_RULES_H
#define WALLPROF_SYMBOLS_UNWIND_GO_RULES_H

#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/stack_copy.h"

/* The layout of the frame at an instruction. False if that is not Go's, or is in
 * a function that switches stacks. */
bool go_frame_layout(const struct cfi *cfi, uint64_t address, struct frame_layout *layout);

/* Whether this is the return address with which Go calls C, after it has left the goroutine's stack
 * for the thread's. If so, `slots` count from the stack pointer there, and `layout` is that of the
 * frame which it left on the goroutine's stack. */
bool go_calls_c(const struct cfi *cfi, uint64_t return_address, struct cgo_slots *slots,
                struct frame_layout *layout);

#endif
