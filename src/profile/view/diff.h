/* What grew and shrank between a view's base and its profile. Threads are paired by the name of
 * their pool, and weights are compared as shares of wall time, so that runs of different lengths
 * and thread ids compare. */
#ifndef WALLPROF_PROFILE_VIEW_DIFF_H
#define WALLPROF_PROFILE_VIEW_DIFF_H

#include "profile/calltree.h"
#include "profile/view/view.h"

/* What the shares of one side are shares of. */
struct diff_whole {
    double weight;  /* of the threads, before states and functions were filtered */
    double samples; /* the observations behind it; 0 if that is unknown */
};

struct diff_scale {
    struct diff_whole base, now;
};

struct diff_pool {
    string_id name;                  /* in the diff's profile; 0 if a side has no threads */
    const struct thread *base, *now; /* likewise; with no runs or members where a side lacks it */
    struct diff_scale scale;
};

struct diff {
    struct profile *profile; /* the stacks of both sides, without times */
    struct diff_pool *pools; /* in order of appearance */
    size_t pool_count;
    struct diff_scale scale; /* of all threads */
};

/* The view must have a base. The diff keeps no pointer to it. */
void diff_open(struct diff *diff, const struct view *view);
void diff_close(struct diff *diff);

struct change {
    double base, now; /* percent */
    double delta;     /* now less base, in points */
    bool noise;       /* sampling alone could well explain it */
};

struct change diff_change(const struct diff_scale *scale, double base_weight, double now_weight);

/* In place of a pool's index: all pools merged, or each under a frame with its name. */
#define DIFF_MERGED SIZE_MAX
#define DIFF_NAMED (SIZE_MAX - 1)

/* Both sides in one tree. */
struct diff_tree {
    struct calltree tree;           /* finished; its weights are those of the new side */
    double *base_self, *base_total; /* by node */
    double *biggest;                /* by node: the biggest change at or below it, in points */
    struct diff_scale scale;
};

/* Siblings come biggest change first, counting changes below them. The diff must outlive it. */
void diff_tree_build(struct diff_tree *tree, struct diff *diff, size_t pool, bool inverted);
void diff_tree_free(struct diff_tree *tree);

/* The change in a node's total. */
static inline struct change diff_tree_change(const struct diff_tree *tree, node_id node)
{
    return diff_change(&tree->scale, tree->base_total[node], tree->tree.nodes[node].total);
}

struct diff_row {
    string_id name;
    frame_id frame;
    struct change self, total;
};

/* A row for each function of a tree that is not inverted, biggest change in self first. The
 * caller frees the rows. */
struct diff_row *diff_functions(const struct diff_tree *tree, size_t *count);

#endif
