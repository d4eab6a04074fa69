/* Writes a flame graph: one SVG file that needs nothing else, and is legible without scripts. */
#ifndef WALLPROF_FORMAT_SVG_SVG_H
#define WALLPROF_FORMAT_SVG_SVG_H

#include "format/format.h"

format_writer svg_write;

#endif
