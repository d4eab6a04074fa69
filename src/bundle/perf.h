/* The steps that run the installed perf. Each may be begun ahead, and its step then waits for it.
 * `self->perf` is the one that has begun. */
#ifndef WALLPROF_BUNDLE_PERF_H
#define WALLPROF_BUNDLE_PERF_H

#include "bundle/contents.h"

/* It may come before the sampling. If perf cannot run it does nothing, and the step says why. */
void perf_record_begin(struct bundle *self);
enum outcome perf_record_step(struct bundle *self, struct step *step);

void perf_report_begin(struct bundle *self);
enum outcome perf_report_step(struct bundle *self, struct step *step);

/* Ends what has begun, if anything has. */
void perf_cancel(struct bundle *self);

#endif
