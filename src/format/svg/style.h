/* The flame graph's words and colours. A caption is appended as raw text, which may hold any byte.
 * A colour is 0xRRGGBB, and light enough for black text. */
#ifndef WALLPROF_FORMAT_SVG_STYLE_H
#define WALLPROF_FORMAT_SVG_STYLE_H

#include "base/buffer.h"
#include "format/svg/flame.h"

/* flamegraph.css and flamegraph.js, which the build turns into C. Neither may hold "]]>". */
extern const char flamegraph_css[], flamegraph_js[];

/* The kind of graph, and what was profiled. */
void caption_title(struct buffer *out, const struct view *view);
/* How much was recorded and when, and what the view leaves out. */
void caption_subtitle(struct buffer *out, const struct view *view, const struct flame *flame);
/* What follows a node's name: " (12 samples, 1.50%; 25% running, 75% waiting)". */
void caption_figures(struct buffer *out, const struct flame *flame, uint32_t node);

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
