/* Which processes of a merge's inputs are one and the same. */
#ifndef WALLPROF_PROFILE_MERGE_PROCESSES_H
#define WALLPROF_PROFILE_MERGE_PROCESSES_H

#include "profile/copy.h"

/* Starts as {0}. */
struct process_merger {
    struct sighting *sightings; /* by process of the merge, less 1 */
    size_t count, capacity;
    struct int_map latest; /* from a pid to the last process that has it */
    uint32_t inputs;       /* so far; an input that is a merge counts for all of its own */
};

/* Copies the next input's processes, except those that an earlier one had, and prepares the copy
 * for its threads. Call it before anything else is copied. The input must outlive the merger. */
void process_merger_add(struct process_merger *merger, struct profile_copy *copy);

/* Adds up the titles of each process. If the merge has several, gives each a name and, if hosts
 * differ, its host. Frees the merger. */
void process_merger_finish(struct process_merger *merger, struct profile *merged);

#endif
