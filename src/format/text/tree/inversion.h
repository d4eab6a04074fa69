/* Turns a report that was printed leaves first back into stacks. Such a report does not say that it
 * is inverted, so that is inferred from its stacks. An entry point at a leaf is not proof: main
 * has time of its own, and pthread_create calls clone. */
#ifndef WALLPROF_FORMAT_TEXT_TREE_INVERSION_H
#define WALLPROF_FORMAT_TEXT_TREE_INVERSION_H

#include "format/text/common/import.h"

/* Turns the stacks of the import's profile around if they surely came from an inverted tree, and
 * warns if they may have. A leaf with less than `threshold` percent of its thread may have had more
 * below it. */
void inversion_undo(struct import *import, double threshold);

#endif
