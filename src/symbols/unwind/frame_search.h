/* Finds a frame pointer or link register that is not known, by a search of the stack. Stale frames
 * can look just like live ones, so every guess but one must be ruled out. */
#ifndef WALLPROF_SYMBOLS_UNWIND_FRAME_SEARCH_H
#define WALLPROF_SYMBOLS_UNWIND_FRAME_SEARCH_H

#include "symbols/unwind/call_graph.h"
#include "symbols/unwind/walk.h"

/* Sets the register that the walk's present frame lacks. If several calls in one caller fit, it
 * sets `*shown` to that function's start. If it fails and a longer copy may help, it sets `*lacked`
 * to an address that the copy should hold. */
bool frame_search(struct call_graph *graph, struct walk *walk, const struct site *site,
                  uint64_t *shown, uint64_t *lacked);

#endif
