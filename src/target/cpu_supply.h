/* What the kernel says of the CPU time that can be had: quotas, affinity, and the machine's use. */
#ifndef WALLPROF_TARGET_CPU_SUPPLY_H
#define WALLPROF_TARGET_CPU_SUPPLY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cpu_quota {
    int64_t quota, period; /* microseconds; both are 0 without a quota */
    int64_t periods, throttled_periods;
};

/* From a control group's folder, with the counts since the group was made. False if the group is
 * gone, or has no cpu controller. */
bool cpu_quota_read(const char *folder, bool unified, struct cpu_quota *quota);

/* How many CPUs a thread may run on; 0 if it is gone. */
uint32_t cpus_allowed_to_thread(pid_t tid);
/* The same for all the threads of a process together. */
uint32_t cpus_allowed_to_process(pid_t pid);

struct machine_times {
    uint32_t cpus;        /* online; 0 if nothing could be read */
    int64_t busy, stolen; /* microseconds since boot, over all CPUs */
};

/* From the text of /proc/stat. */
struct machine_times machine_times_parse(const char *text);
struct machine_times machine_times_read(void);

#endif
