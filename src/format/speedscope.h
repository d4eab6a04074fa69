/* Writes speedscope's JSON: one profile for each thread, in time order where that is known. */
#ifndef WALLPROF_FORMAT_SPEEDSCOPE_H
#define WALLPROF_FORMAT_SPEEDSCOPE_H

#include "format/format.h"

format_writer speedscope_write;

#endif
