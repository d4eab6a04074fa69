/* The part of --info that shows the processes. */
#ifndef WALLPROF_REPORT_PROCESSES_H
#define WALLPROF_REPORT_PROCESSES_H

#include "report/printer.h"

/* The tree of all processes, with their times and command lines. If they are many, the totals of
 * like ones come first. */
void print_processes(struct printer *printer, const struct profile *profile);

#endif
