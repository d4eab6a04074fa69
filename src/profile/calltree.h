/* Stacks merged by function name into a tree. */
#ifndef WALLPROF_PROFILE_CALLTREE_H
#define WALLPROF_PROFILE_CALLTREE_H

#include "profile/profile.h"

typedef uint32_t node_id;

/* A parent's id is lower than its children's. Siblings have distinct names. */
struct call_node {
    node_id parent, first_child, next_sibling; /* 0 for none, or for the root */
    string_id name;
    frame_id frame; /* the first frame that was merged here */
    double self;    /* the weight of the stacks that end here */
    double total;   /* with that of all below */
};

struct path_step {
    stack_id stack;
    node_id node;
};

/* Node 0 is the nameless root; empty stacks count as its `self`. */
struct calltree {
    const struct profile *profile;
    bool inverted; /* innermost frames are next to the root */
    struct call_node *nodes;
    size_t count, capacity;
    struct id_index index;
    struct int_map ends;    /* from a stack to the node where it ends */
    struct path_step *path; /* of the stack added last, with which the next tends to share much */
    size_t path_length, path_capacity;
};

void calltree_init(struct calltree *tree, const struct profile *profile, bool inverted);
void calltree_free(struct calltree *tree);

/* Returns the node where the stack ends. A weight of 0 only makes the path. */
node_id calltree_add_stack(struct calltree *tree, stack_id stack, double weight);
void calltree_add_thread(struct calltree *tree, const struct thread *thread);

/* Sums the totals, and links each node's children in order of first appearance. Call it after
 * the last addition. */
void calltree_finish(struct calltree *tree);

/* A finished tree of all threads, with a node for each stack in use. It is far quicker to make, as
 * siblings of one name are not merged; sums by name come out the same. Add nothing to it. */
void calltree_unmerged(struct calltree *tree, const struct profile *profile);

/* Each reorders the children of every node of a finished tree. */

/* Heaviest first; equals as gdbpmp has them, by name from Z to A. */
void calltree_sort(struct calltree *tree);
/* Greatest key first, then by name; `keys` has one for each node. */
void calltree_sort_by_key(struct calltree *tree, const double *keys);

/* Walks a finished tree, parents first: returns the node after `node`, or 0 at the end, and
 * keeps `*depth` up to date. With `descend` false it skips what is below `node`. */
node_id calltree_next(const struct calltree *tree, node_id node, bool descend, size_t *depth);

#endif
