/* Writes folded stacks, as flamegraph.pl reads them: "thread;root;...;leaf count". */
#ifndef WALLPROF_FORMAT_FOLDED_H
#define WALLPROF_FORMAT_FOLDED_H

#include "format/format.h"

/* Threads of one name are merged. A comparison has two counts, the base's first. */
format_writer folded_write;

#endif
