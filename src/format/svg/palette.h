/* The flame graph's colours, as 0xRRGGBB. All are light enough for black text. */
#ifndef WALLPROF_FORMAT_SVG_PALETTE_H
#define WALLPROF_FORMAT_SVG_PALETTE_H

#include "analysis/change.h"
#include "profile/profile.h"

enum {
    COLOR_NEUTRAL = 0xdcdcdc,
};

/* Running is warm, waiting is blue, and unknown is green. `shade`, from 0 to 1, picks among the
 * state's colours. */
uint32_t color_of_state(enum thread_state state, double shade);
/* The same in every graph, so that neighbours differ and a function keeps its colour. */
double shade_of_name(const char *name);
/* Red for growth and blue for shrinkage, fullest at a size of `largest`; neutral for noise. */
uint32_t color_of_change(struct change change, double largest);

/* What a state's colour means, for the legend and the details. */
const char *meaning_of_state(enum thread_state state);

#endif
