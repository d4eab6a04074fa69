/* Tests a guess at a frame's caller: unwinds from it, and checks that each call on the way can have
 * led to the function below it. */
#ifndef WALLPROF_SYMBOLS_UNWIND_TRIAL_UNWIND_H
#define WALLPROF_SYMBOLS_UNWIND_TRIAL_UNWIND_H

#include "symbols/unwind/call_graph.h"
#include "symbols/unwind/walk.h"

enum trial_end {
    TRIAL_WHOLE,
    TRIAL_MISMATCH, /* a call leads to another function than the one below it */
    TRIAL_BROKEN,   /* a table leads to what is no return address, as at some coroutines' start */
    TRIAL_SHORT,    /* the word at `lacked` is on the stack, but not in the copy */
    TRIAL_UNDECIDED,
};

struct trial {
    enum trial_end end;
    uint64_t lacked;
    /* The rest is set if it is whole. */
    size_t callers;
    enum link links[2]; /* of the call to the frame, and of the call to its caller */
    uint64_t top;       /* the last stack pointer */
    bool in_fiber;
    /* The C library calls main, or a thread's start function, through a pointer. This is an address
     * in that function, or 0; and the stack pointer at the call. */
    uint64_t start_function, start_sp;
    bool is_start; /* the frame itself is that function's */
};

/* Unwinds a copy of `from`, and takes each step from `*budget`. */
struct trial trial_unwind(struct call_graph *graph, const struct walk *from, size_t *budget);

/* Whether the address is past the copy's end, and may be on the walk's present stack. */
bool trial_is_past_copy(const struct walk *walk, uint64_t address);

/* Whether the C library, which keeps the start function's address above that function's frame,
 * holds a pointer that leads directly to `function` and cannot lead to `other`. `other` may be 0.
 */
bool trial_started_with(struct call_graph *graph, const struct walk *walk,
                        const struct trial *trial, uint64_t function, uint64_t other);

#endif
