/* Finds the caller of a leaf function whose return address is only in the link register. The
 * caller's own return address is on the stack, and the call before that names the caller. */
#ifndef WALLPROF_SYMBOLS_UNWIND_LEAF_SEARCH_H
#define WALLPROF_SYMBOLS_UNWIND_LEAF_SEARCH_H

#include "symbols/unwind/call_graph.h"
#include "symbols/unwind/walk.h"

struct leaf_caller {
    uint64_t return_address;
    bool is_only_call; /* else others in the same function fit as well */
};

/* Finds the caller of the walk's present frame, if that is such a leaf. If it fails and a longer
 * copy may help, it sets `*lacked` to an address that the copy should hold. */
bool leaf_search(struct call_graph *graph, const struct walk *walk, struct leaf_caller *caller,
                 uint64_t *lacked);

#endif
