/* Turns registers and a copied stack into the addresses of the calls. Of the process it reads only
 * generated code, and it loads no debug info. Only for the architectures of HAVE_NATIVE. */
#ifndef WALLPROF_SYMBOLS_UNWIND_UNWIND_H
#define WALLPROF_SYMBOLS_UNWIND_UNWIND_H

#include "symbols/space/address_space.h"
#include "symbols/unwind/registers.h"
#include "symbols/unwind/stack_copy.h"

enum unwind_end {
    UNWIND_WHOLE, /* at the thread's entry point */
    UNWIND_TOO_DEEP,
    UNWIND_LACKS_REGISTER,
    UNWIND_LACKS_MEMORY, /* the word at `failed_at` is not in the copy */
    UNWIND_NOT_CODE,     /* `failed_at` is in no code that the space knows of */
    UNWIND_BROKEN,
};

/* Starts as {0}, and can be used again; the caller frees `addresses`. */
struct backtrace {
    /* Innermost first, with 1 taken from each return address. Nothing is taken from the first, from
     * a signal trampoline's, a fiber's start, or the one that a signal interrupted. A leaf's caller
     * that was searched for, and calls it in several places, is given by its start. */
    uint64_t *addresses;
    size_t count, capacity;
    enum unwind_end end;
    bool may_skip;      /* a frame pointer was followed in an image's code that may not keep one */
    size_t stack_used;  /* bytes from the first stack pointer to the last */
    uint64_t failed_at; /* or 0; UNWIND_LACKS_REGISTER may have one of either kind too */
    struct cgo_slots cgo; /* their addresses, if the copy lacked a goroutine's stack; or {0} */
};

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
