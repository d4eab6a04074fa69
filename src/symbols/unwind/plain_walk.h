/* A fast way through the stacks that have only plain frames: those whose table gives the CFA as an
 * offset from the stack pointer or frame pointer. The caches are cold in each round, so a frame's
 * rule is kept in one small slot, found by its address in the process. */
#ifndef WALLPROF_SYMBOLS_UNWIND_PLAIN_WALK_H
#define WALLPROF_SYMBOLS_UNWIND_PLAIN_WALK_H

#include "symbols/unwind/backtrace.h"
#include "symbols/unwind/walk.h"

/* For one process. Starts as {0}. */
struct plain_rules {
    struct plain_rule *slots; /* NULL until so many stacks have been walked that they pay off */
    uint64_t generation;      /* of the address space */
    unsigned walks;
};

void plain_rules_free(struct plain_rules *rules);

/* Gives the `addresses` and `stack_used` that stepping `walk` would, and leaves that as it is.
 * False unless every frame is plain and the stack is whole. */
bool plain_walk(struct plain_rules *rules, const struct walk *walk, size_t max_depth,
                struct backtrace *out);

#endif
