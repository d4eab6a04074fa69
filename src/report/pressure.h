/* Why threads had to queue for a CPU. */
#ifndef WALLPROF_REPORT_PRESSURE_H
#define WALLPROF_REPORT_PRESSURE_H

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends ": " and what the record of CPU pressure shows for that process; or nothing. */
void append_pressure(struct buffer *out, const struct profile *profile, process_index process);

#endif
