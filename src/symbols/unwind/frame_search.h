/* Finds the frame pointer of a frame of no fixed size, by a search of the stack for its return
 * address. Stale frames can look just like live ones, so every guess but one must be ruled out. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FRAME_SEARCH_H
#define WALLPROF_SYMBOLS_UNWIND_FRAME_SEARCH_H

#include "symbols/unwind/call_graph.h"
#include "symbols/unwind/walk.h"

/* Finds `*fp` for the walk's present frame. If it fails and a longer copy may help, it sets
 * `*lacked` to an address that the copy should hold. */
bool frame_search(struct call_graph *graph, const struct walk *walk, uint64_t *fp,
                  uint64_t *lacked);

#endif
