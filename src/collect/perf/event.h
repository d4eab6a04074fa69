/* Opens perf events. */
#ifndef WALLPROF_COLLECT_PERF_EVENT_H
#define WALLPROF_COLLECT_PERF_EVENT_H

#include <linux/perf_event.h>
#include <sys/types.h>

/* One of the kernel's PERF_COUNT_SW_ events: disabled, and on the clock of clock_now(). */
struct perf_event_attr perf_software_event(unsigned kind);

/* For a thread (0: this one; -1: all) on a CPU (-1: any). Gives a descriptor, or -1 and errno. */
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu);

#endif
