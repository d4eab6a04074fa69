/* The report of --stalls. */
#ifndef WALLPROF_REPORT_STALLS_H
#define WALLPROF_REPORT_STALLS_H

#include "analysis/stalls.h"
#include "report/report.h"

void report_stalls(FILE *out, const struct profile *profile, const struct stall_list *stalls,
                   double shortest, const struct report_options *options);

/* "At 16:37:39.9, 6 threads stalled for 2.00 s in f", and each further line after a '\n'. The text
 * is printable. The caller frees it. */
char *stall_text(const struct profile *profile, const struct stall *stall);
/* The same in one line, without what went on meanwhile, for a stall that has just been seen. */
char *stall_line(const struct profile *profile, const struct stall *stall, bool lasts);

#endif
