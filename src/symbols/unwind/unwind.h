/* Turns registers and a copied stack into the addresses of the calls. Of the process it reads only
 * generated code, and it loads no debug info. Only for the architectures of HAVE_NATIVE. */
#ifndef WALLPROF_SYMBOLS_UNWIND_UNWIND_H
#define WALLPROF_SYMBOLS_UNWIND_UNWIND_H

#include "symbols/space/address_space.h"
#include "symbols/unwind/backtrace.h"
#include "symbols/unwind/registers.h"

/* For one process. It is small, since the rules of each image are cached on the image. */
struct unwinder;

/* `space` is a live one. It must outlive the unwinder, and may be refreshed between stacks. */
struct unwinder *unwinder_new(const struct address_space *space);
/* One that never searches the stack for a register, which can take a pass over a whole image. */
struct unwinder *unwinder_new_without_search(const struct address_space *space);
/* Accepts NULL. */
void unwinder_free(struct unwinder *unwinder);

/* Finds up to `max_depth` frames. The pc and the stack pointer must be known. A frame pointer or
 * link register that is needed but not known is worked out from the code or searched for on the
 * stack, and used only if the evidence leaves one answer. */
void unwind(struct unwinder *unwinder, const struct registers *registers,
            const struct stack_copy *stack, size_t max_depth, struct backtrace *out);

#endif
