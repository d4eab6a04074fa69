/* The part of --info that shows the machine's load, and the limits on the processes' use of CPUs.
 */
#ifndef WALLPROF_REPORT_CPU_LIMITS_H
#define WALLPROF_REPORT_CPU_LIMITS_H

#include "report/printer.h"

/* Prints nothing of what the profile does not know. */
void print_cpu_limits(struct printer *printer, const struct profile *profile);

#endif
