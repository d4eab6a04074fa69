/* Turns a report that was printed leaves first back into stacks. */
#ifndef WALLPROF_FORMAT_TEXT_INVERSION_H
#define WALLPROF_FORMAT_TEXT_INVERSION_H

#include "format/text/import.h"

/* Turns the stacks of the import's profile around if they surely came from an inverted tree, and
 * warns if they may have. A leaf with less than `threshold` percent of its thread may have had more
 * below it. */
void inversion_undo(struct import *import, double threshold);

#endif
