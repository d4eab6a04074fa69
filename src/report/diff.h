/* What report_tree(), report_flat() and report_stacks() print for a view that has a base. */
#ifndef WALLPROF_REPORT_DIFF_H
#define WALLPROF_REPORT_DIFF_H

#include "report/report.h"

void report_diff_tree(FILE *out, const struct view *view, const struct report_options *options);
void report_diff_flat(FILE *out, const struct view *view, const struct report_options *options);
void report_diff_stacks(FILE *out, const struct view *view, const struct report_options *options);

#endif
