/* The threads of a view with their call trees, and what is open and selected in them.
 *
 * Unlike a calltree, it makes a node's children only when they are first asked for, so opening,
 * inverting and searching cost what is looked at rather than what the profile holds. */
#ifndef WALLPROF_TUI_MODEL_LAZY_TREE_H
#define WALLPROF_TUI_MODEL_LAZY_TREE_H

#include "analysis/diff_tree.h"

/* A distinct stack and state of a thread. Those that pass through a node are adjacent. */
struct lazy_stack {
    stack_id stack;
    enum thread_state state;
    size_t frames;        /* where its frames begin, once its thread is unfolded */
    uint32_t depth;       /* how many they are */
    uint32_t other_state; /* while collecting: the index of this stack in another state, plus 1 */
    double weight;
};

/* Node 0 stands for all threads, and its children for one thread or pool each. With several
 * processes, one that has more than its one thread has a node above its threads. Siblings have
 * consecutive ids, most important first. */
struct lazy_node {
    node_id parent, first_child;
    uint32_t child_count; /* 0 until it is expanded */
    uint32_t depth;       /* 1 for a thread, and 0 above */
    uint32_t level;       /* the forks between its thread and it */
    node_id head;         /* the start of the chain without a fork that it is in */
    node_id thread;       /* a process is its own */
    string_id name;
    frame_id frame;
    uint32_t first_stack, stack_count;
    uint32_t shared_depth; /* its stacks are known to share this many frames, and to have more */
    bool leaf, open, zoomed;
    node_id diff_node; /* in a diff: the same node in its thread's `changes` */
    double total, self;
    double states[STATE_COUNT];
    double rank; /* orders siblings: how active a thread was, or in a diff how much changed */
};

/* For the node of a thread, or of a process. */
struct lazy_thread {
    const struct thread *now; /* in a diff, the new side; of a process, its first thread */
    uint32_t row;             /* its place in `rows` */
    /* Only with several processes. */
    bool is_process;               /* the node has the name of its process */
    const struct process *process; /* NULL in a diff */
    char *kind;                    /* what like processes have in common */
    bool unfolded;                 /* its stacks have their frames */

    /* Only in a diff. */
    size_t pool;
    struct change change;
    struct diff_tree changes; /* once its node has children */
};

struct lazy_tree {
    const struct profile *profile;
    const struct diff *diff; /* or NULL */
    bool inverted;
    struct lazy_thread *threads; /* by node id; the first is unused */
    node_id *rows;               /* those nodes, with each process before its threads */
    uint32_t row_count;          /* they have the ids from 1 up to this */
    bool has_processes;
    struct lazy_node *nodes;
    size_t count, capacity;
    struct lazy_stack *stacks, *spare_stacks;
    size_t stack_count, stack_capacity, spare_capacity;
    frame_id *frames;
    size_t frame_count, frame_capacity;
    node_id *child_by_name; /* all 0 between expansions */

    bool default_open; /* for nodes that are yet to be made */
    node_id zoom;      /* only this node and what is below it are shown */
    node_id cursor;    /* 0 only if there is no thread */
    int cursor_row;    /* where it is on the screen */
};

/* With a diff, `profile` is the diff's; without, `ranks` orders its threads, highest first. Profile
 * and diff must outlive the tree. Threads without weight are left out. Nodes start closed. */
NEVER_NULL struct lazy_tree *lazy_tree_new(const struct profile *profile, const struct diff *diff,
                                           const double *ranks, bool inverted);
/* Accepts NULL. */
void lazy_tree_free(struct lazy_tree *tree);

/* Makes a node's children if need be, and returns the first, or 0. May move the nodes. */
node_id lazy_tree_children(struct lazy_tree *tree, node_id node);
/* The sibling after (+1) or before (-1) a node, or 0. */
node_id lazy_tree_sibling(const struct lazy_tree *tree, node_id node, int direction);
/* What follows a node and all below it: its next sibling, or its parent's, and so on; or 0. */
node_id lazy_tree_after(const struct lazy_tree *tree, node_id node);
/* Whether `node` is `ancestor` or below it. */
bool lazy_tree_within(const struct lazy_tree *tree, node_id node, node_id ancestor);

typedef bool name_test(void *context, string_id name);
/* Whether a frame or thread below a node other than 0 passes the test. Makes no nodes. */
bool lazy_tree_contains(struct lazy_tree *tree, node_id node, name_test *test, void *context);

/* The change in a node's total, as the text report gives it. Needs a diff. */
struct change lazy_tree_change(const struct lazy_tree *tree, node_id node);

/* For the code that makes nodes. */

/* Counts a stack that passes through the node. */
void lazy_node_add_stack(struct lazy_node *node, const struct lazy_stack *stack);
/* Ranks by the biggest significant change; below all those, by the biggest change of any kind. */
double lazy_node_rank(double significant, double any);
/* Orders the nodes from `first` on, and makes them the children of `parent`. */
void lazy_tree_link_children(struct lazy_tree *tree, node_id parent, node_id first);

#endif
