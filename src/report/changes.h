/* The reports of a view that has a base. */
#ifndef WALLPROF_REPORT_CHANGES_H
#define WALLPROF_REPORT_CHANGES_H

#include "report/report.h"

void changes_tree(FILE *out, const struct view *view, const struct report_options *options);
void changes_flat(FILE *out, const struct view *view, const struct report_options *options);
void changes_stacks(FILE *out, const struct view *view, const struct report_options *options);

#endif
