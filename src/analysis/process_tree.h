/* All processes of a profile, each below its parent. */
#ifndef WALLPROF_ANALYSIS_PROCESS_TREE_H
#define WALLPROF_ANALYSIS_PROCESS_TREE_H

#include "profile/profile.h"

struct process_node {
    process_index process, parent; /* `parent` is 0 if that was not recorded */
    uint32_t depth;
    int64_t wall_time; /* microseconds that it lived during the profile; 0 if unknown */
};

/* A node for each process but 0: parents first, and siblings in the profile's order. The caller
 * frees them. */
struct process_node *process_tree(const struct profile *profile);

#endif
