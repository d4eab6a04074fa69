#include "tui/model/lazy_tree.h"

#include <stdlib.h>
#include <string.h>

struct change lazy_tree_change(const struct lazy_tree *tree, node_id node)
{
    const struct lazy_node *at = &tree->nodes[node];
    if (!node)
        return tree->diff->total;
    const struct lazy_thread *thread = &tree->threads[at->thread];
    return at->depth <= 1 ? thread->change : thread->changes.changes[at->diff_node];
}

void lazy_node_add_stack(struct lazy_node *node, const struct lazy_stack *stack)
{
    node->stack_count++;
    node->total += stack->weight;
    node->states[stack->state] += stack->weight;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct lazy_node *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return (a->first_stack > b->first_stack) - (a->first_stack < b->first_stack);
}

double lazy_node_rank(double significant, double any)
{
    return significant > 0 ? significant : -1 / (1 + any);
}

/* Ranks by the biggest change at or below a node, since changes can cancel out in its total. */
static void rank_by_change(struct lazy_tree *tree, node_id parent, node_id first)
{
    const struct lazy_node *above = &tree->nodes[parent];
    const struct diff_tree *changes = &tree->threads[above->thread].changes;
    const struct call_node *nodes = changes->tree.nodes;
    for (node_id id = first; id < tree->count; id++)
        tree->child_by_name[tree->nodes[id].name] = id;
    for (node_id id = nodes[above->diff_node].first_child; id; id = nodes[id].next_sibling) {
        struct lazy_node *child = &tree->nodes[tree->child_by_name[nodes[id].name]];
        child->diff_node = id;
        child->rank = lazy_node_rank(changes->biggest_significant[id], changes->biggest[id]);
        tree->child_by_name[nodes[id].name] = 0;
    }
}

void lazy_tree_link_children(struct lazy_tree *tree, node_id parent, node_id first)
{
    uint32_t count = (uint32_t)tree->count - first;
    bool are_frames = tree->nodes[parent].depth > 0;
    if (tree->diff && are_frames)
        rank_by_change(tree, parent, first);
    qsort(tree->nodes + first, count, sizeof *tree->nodes, compare_nodes);
    struct lazy_node *above = &tree->nodes[parent];
    above->first_child = count ? first : 0;
    above->child_count = count;
    for (node_id id = first; id < tree->count; id++) {
        struct lazy_node *node = &tree->nodes[id];
        node->parent = parent;
        node->depth = above->depth + 1;
        node->level = above->level + (are_frames && count > 1);
        node->head = are_frames && count == 1 ? above->head : id;
        node->open = tree->default_open;
    }
}

/* Lists the frames of a thread's stacks, innermost first, unless that is done. */
static void unfold_thread(struct lazy_tree *tree, node_id id)
{
    const struct lazy_node *thread = &tree->nodes[id];
    const struct stack *table = tree->profile->stacks;
    if (tree->threads[id].unfolded)
        return;
    tree->threads[id].unfolded = true;
    for (uint32_t i = 0; i < thread->stack_count; i++) {
        struct lazy_stack *stack = &tree->stacks[thread->first_stack + i];
        stack->frames = tree->frame_count;
        for (stack_id at = stack->stack; at; at = table[at].parent)
            ARRAY_PUSH(tree->frames, tree->frame_count, tree->frame_capacity, table[at].frame);
        stack->depth = (uint32_t)(tree->frame_count - stack->frames);
    }
}

/* The frame that is `step` steps from the thread's node, counting from 0. */
static frame_id frame_at(const struct lazy_tree *tree, const struct lazy_stack *stack,
                         uint32_t step)
{
    return tree->frames[stack->frames + (tree->inverted ? step : stack->depth - 1 - step)];
}

static node_id *child_slot(struct lazy_tree *tree, frame_id frame)
{
    return &tree->child_by_name[tree->profile->frames[frame].name];
}

static void create_children(struct lazy_tree *tree, const struct lazy_node *parent)
{
    uint32_t step = parent->depth - 1;
    for (uint32_t i = 0; i < parent->stack_count; i++) {
        const struct lazy_stack *stack = &tree->stacks[parent->first_stack + i];
        if (stack->depth <= step)
            continue;
        frame_id frame = frame_at(tree, stack, step);
        node_id *slot = child_slot(tree, frame);
        if (!*slot) {
            *slot = (node_id)tree->count;
            struct lazy_node fresh = {.thread = parent->thread,
                                      .name = tree->profile->frames[frame].name,
                                      .frame = frame,
                                      .leaf = true};
            ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, fresh);
        }
        struct lazy_node *child = &tree->nodes[*slot];
        lazy_node_add_stack(child, stack);
        child->leaf &= stack->depth == step + 1;
        if (tree->inverted ? step == 0 : stack->depth == step + 1)
            child->self += stack->weight;
    }
}

/* Rearranges the parent's stacks so that each new child's lie together. */
static void partition_stacks(struct lazy_tree *tree, const struct lazy_node *parent, node_id first)
{
    uint32_t step = parent->depth - 1, end = parent->first_stack;
    for (node_id id = first; id < tree->count; id++)
        tree->nodes[id].first_stack = end += tree->nodes[id].stack_count;
    tree->spare_stacks = array_reserve(tree->spare_stacks, &tree->spare_capacity,
                                       parent->stack_count, sizeof *tree->spare_stacks);
    memcpy(tree->spare_stacks, tree->stacks + parent->first_stack,
           parent->stack_count * sizeof *tree->stacks);
    for (uint32_t i = parent->stack_count; i-- > 0;) {
        const struct lazy_stack *stack = &tree->spare_stacks[i];
        if (stack->depth <= step) {
            tree->stacks[end++] = *stack;
        } else {
            node_id child = *child_slot(tree, frame_at(tree, stack, step));
            tree->stacks[--tree->nodes[child].first_stack] = *stack;
        }
    }
}

/* One pass over the stacks here saves one for each node of a chain without forks. */
static uint32_t measure_shared_depth(const struct lazy_tree *tree, const struct lazy_node *node,
                                     uint32_t from)
{
    const struct lazy_stack *first = &tree->stacks[node->first_stack];
    uint32_t shared = first->depth;
    for (const struct lazy_stack *stack = first; stack < first + node->stack_count && shared > from;
         stack++) {
        uint32_t step = from;
        while (step < shared && step + 1 < stack->depth &&
               frame_at(tree, stack, step) == frame_at(tree, first, step))
            step++;
        shared = step;
    }
    return shared;
}

static void add_sole_child(struct lazy_tree *tree, const struct lazy_node *parent)
{
    struct lazy_node child = *parent;
    child.frame = frame_at(tree, &tree->stacks[parent->first_stack], parent->depth - 1);
    child.name = tree->profile->frames[child.frame].name;
    child.self = 0;
    child.zoomed = false;
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, child);
}

static void add_children(struct lazy_tree *tree, const struct lazy_node *parent)
{
    node_id first = (node_id)tree->count;
    create_children(tree, parent);
    if (tree->nodes[first].stack_count == parent->stack_count)
        tree->nodes[first].first_stack = parent->first_stack;
    else
        partition_stacks(tree, parent, first);
    for (node_id id = first; id < tree->count; id++)
        tree->child_by_name[tree->nodes[id].name] = 0;
}

node_id lazy_tree_children(struct lazy_tree *tree, node_id node)
{
    struct lazy_node parent = tree->nodes[node];
    if (parent.leaf || parent.child_count)
        return parent.first_child;
    unfold_thread(tree, parent.thread);
    struct lazy_thread *thread = &tree->threads[parent.thread];
    if (tree->diff && parent.depth == 1)
        diff_tree_build(&thread->changes, tree->diff, thread->pool, tree->inverted);
    node_id first = (node_id)tree->count;
    if (parent.depth > 1 && parent.shared_depth < parent.depth)
        parent.shared_depth = measure_shared_depth(tree, &parent, parent.depth - 1);
    if (parent.shared_depth >= parent.depth)
        add_sole_child(tree, &parent);
    else
        add_children(tree, &parent);
    lazy_tree_link_children(tree, node, first);
    return first;
}

node_id lazy_tree_sibling(const struct lazy_tree *tree, node_id node, int direction)
{
    const struct lazy_node *parent = &tree->nodes[tree->nodes[node].parent];
    node_id sibling = node + (node_id)direction;
    return node && sibling - parent->first_child < parent->child_count ? sibling : 0;
}

node_id lazy_tree_after(const struct lazy_tree *tree, node_id node)
{
    node_id next = 0;
    for (; node && !next; node = tree->nodes[node].parent)
        next = lazy_tree_sibling(tree, node, +1);
    return next;
}

bool lazy_tree_within(const struct lazy_tree *tree, node_id node, node_id ancestor)
{
    while (node > ancestor)
        node = tree->nodes[node].parent;
    return node == ancestor;
}

static bool has_frame_below(struct lazy_tree *tree, node_id node, name_test *test, void *context)
{
    const struct lazy_node *at = &tree->nodes[node];
    unfold_thread(tree, at->thread);
    for (uint32_t i = 0; i < at->stack_count; i++) {
        const struct lazy_stack *stack = &tree->stacks[at->first_stack + i];
        for (uint32_t step = at->depth - 1; step < stack->depth; step++)
            if (test(context, tree->profile->frames[frame_at(tree, stack, step)].name))
                return true;
    }
    return false;
}

bool lazy_tree_contains(struct lazy_tree *tree, node_id node, name_test *test, void *context)
{
    const struct lazy_node *at = &tree->nodes[node];
    if (at->depth)
        return has_frame_below(tree, node, test, context);
    for (node_id id = at->first_child; id; id = lazy_tree_sibling(tree, id, +1))
        if (test(context, tree->nodes[id].name) || has_frame_below(tree, id, test, context))
            return true;
    return false;
}
