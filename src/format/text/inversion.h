/* An inverted report does not say that it is one. It shows by where the functions that begin a
 * thread stand: at the leaves. */
#ifndef WALLPROF_FORMAT_TEXT_INVERSION_H
#define WALLPROF_FORMAT_TEXT_INVERSION_H

#include "format/text/import.h"

/* Turns the stacks of the import's profile around if they came from an inverted tree. A leaf with
 * less than `threshold` percent of its thread may have had more below it. */
void inversion_undo(struct import *import, double threshold);

#endif
