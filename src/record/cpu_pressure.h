/* Records what limited the targets' use of CPUs: each process's `limits`, and the machine's load.
 */
#ifndef WALLPROF_RECORD_CPU_PRESSURE_H
#define WALLPROF_RECORD_CPU_PRESSURE_H

#include "collect/collector.h"

struct cpu_pressure;

/* At time 0 of the profile. The targets must be on this machine. */
NEVER_NULL struct cpu_pressure *cpu_pressure_start(struct collector *collector);

/* These accept NULL. */

/* Call it often. It takes in new and ended targets at once, and looks at a few of the others four
 * times a second, since a process can be moved, and a group can be gone by the end. */
void cpu_pressure_look(struct cpu_pressure *pressure);
/* Writes the figures so far into the collector's profile. With `final` it looks at every target. */
void cpu_pressure_store(struct cpu_pressure *pressure, bool final);
/* Writes the figures of a slice from `start` to `end` there instead, and forgets them. Counts are
 * read at `now`, and the slice gets its share by time of those that no slice has had. All three are
 * microseconds of the profile. */
void cpu_pressure_store_part(struct cpu_pressure *pressure, int64_t start, int64_t end,
                             int64_t now);
/* After that, if the collector may have been compacted. */
void cpu_pressure_renumber(struct cpu_pressure *pressure);
void cpu_pressure_free(struct cpu_pressure *pressure);

#endif
