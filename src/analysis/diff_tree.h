/* What grew and shrank in a call tree. The reports, the flame graph and the
 * viewer all take their figures from here. */
#ifndef WALLPROF_ANALYSIS_DIFF_TREE_H
#define WALLPROF_ANALYSIS_DIFF_TREE_H

#include "analysis/diff.h"
#include "profile/calltree.h"

/* Both sides in one tree. */
struct diff_tree {
    const struct diff *diff;
    size_t pool;
    struct calltree tree;        /* finished; its weights are those of the new side */
    struct change *changes;      /* by node: in its total */
    double *biggest;             /* by node: the size of the biggest change at or below it */
    double *biggest_significant; /* the same among those that are not noise */
};

/* Siblings come biggest change first, counting changes below them. `pool` may be DIFF_MERGED. The
 * diff must outlive the tree. */
void diff_tree_build(struct diff_tree *tree, const struct diff *diff, size_t pool, bool inverted);
/* Accepts {0}. */
void diff_tree_free(struct diff_tree *tree);

/* Where a stack of the tree's pool ends. */
node_id diff_tree_end(const struct diff_tree *tree, stack_id stack);

/* By node: the change in the stacks that end there. The caller frees them. */
struct change *diff_tree_self_changes(const struct diff_tree *tree);

#endif
