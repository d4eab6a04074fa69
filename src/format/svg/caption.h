/* The flame graph's words. Each function appends raw text, which may hold any byte. */
#ifndef WALLPROF_FORMAT_SVG_CAPTION_H
#define WALLPROF_FORMAT_SVG_CAPTION_H

#include "base/buffer.h"
#include "format/svg/flame.h"

/* The kind of graph, and what was profiled. */
void caption_title(struct buffer *out, const struct view *view);
/* How much was recorded and when, and what the view leaves out. */
void caption_subtitle(struct buffer *out, const struct view *view, const struct flame *flame);
/* What follows a node's name: " (12 samples, 1.50%; 25% running, 75% waiting)". */
void caption_figures(struct buffer *out, const struct flame *flame, uint32_t node);

#endif
