/* Finds the long boxes of a thread's flame chart, between its idle times, that are unusual for it.
 */
#ifndef WALLPROF_ANALYSIS_LONG_CALLS_H
#define WALLPROF_ANALYSIS_LONG_CALLS_H

#include "analysis/stretch_search.h"

/* Fills `works`. It leaves out what is mostly one of `waits`. */
void long_calls_find(struct search *search);

#endif
