/* What an unwind has found. */
#ifndef WALLPROF_SYMBOLS_UNWIND_BACKTRACE_H
#define WALLPROF_SYMBOLS_UNWIND_BACKTRACE_H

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

#endif
