/* Finds the long stretches in one thread's time: in one wait, or in one call of a function. */
#ifndef WALLPROF_ANALYSIS_STRETCHES_H
#define WALLPROF_ANALYSIS_STRETCHES_H

#include "analysis/stretch.h"
#include "profile/view/time_use.h"

/* The judge's profile must have times. */
void stretches_find(struct stretch_list *list, struct time_judge *judge,
                    const struct thread *thread, const struct stretch_query *query);

#endif
