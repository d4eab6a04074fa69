#include "tui/outline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff_functions.h"
#include "profile/view/summary.h"

struct change outline_change(const struct outline *outline, node_id node)
{
    const struct outline_node *at = &outline->nodes[node];
    if (!node)
        return outline->diff->total;
    const struct outline_thread *thread = &outline->threads[at->thread];
    return at->depth == 1 ? thread->change : thread->changes.changes[at->diff_node];
}

static void add_stack(struct outline_node *node, const struct outline_stack *stack)
{
    node->stack_count++;
    node->total += stack->weight;
    node->states[stack->state] += stack->weight;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct outline_node *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return (a->first_stack > b->first_stack) - (a->first_stack < b->first_stack);
}

static void find_diff_nodes(struct outline *outline, node_id parent, node_id first)
{
    const struct outline_node *above = &outline->nodes[parent];
    const struct call_node *nodes = outline->threads[above->thread].changes.tree.nodes;
    for (node_id id = first; id < outline->count; id++)
        outline->child_by_name[outline->nodes[id].name] = id;
    for (node_id id = nodes[above->diff_node].first_child; id; id = nodes[id].next_sibling) {
        node_id *child = &outline->child_by_name[nodes[id].name];
        outline->nodes[*child].diff_node = id;
        *child = 0;
    }
}

/* Ranks by the biggest significant change; below all those, by the biggest change of any kind. */
static double rank_of_changes(double significant, double any)
{
    return significant > 0 ? significant : -1 / (1 + any);
}

/* Ranks by the biggest change at or below a node, since changes can cancel out in its total. */
static void rank_by_change(struct outline *outline, node_id parent, node_id first)
{
    find_diff_nodes(outline, parent, first);
    for (node_id id = first; id < outline->count; id++) {
        struct outline_node *node = &outline->nodes[id];
        const struct diff_tree *tree = &outline->threads[node->thread].changes;
        node->rank = rank_of_changes(tree->biggest_significant[node->diff_node],
                                     tree->biggest[node->diff_node]);
    }
}

/* Ranks a pool by its functions, since its tree is built only when it is opened. */
static double rank_pool(const struct diff *diff, size_t index)
{
    size_t count = 0;
    struct diff_row *rows = diff_functions(diff, index, &count);
    double significant = 0, any = 0;
    for (size_t i = 0; i < count; i++) {
        significant = fmax(significant, rows[i].total.noise ? 0 : rows[i].total.size);
        significant = fmax(significant, rows[i].self.noise ? 0 : rows[i].self.size);
        any = fmax(any, rows[i].total.size);
    }
    free(rows);
    /* A thread that is new or gone changes by 100%, but matters less than changes in the others. */
    const struct diff_pool *pool = &diff->pools[index];
    if (!diff->by_time && (pool->scale.base.weight <= 0 || pool->scale.now.weight <= 0))
        significant = fmin(significant, 1);
    return rank_of_changes(significant, any);
}

/* Orders the nodes from `first` on, and makes them the children of `parent`. */
static void link_children(struct outline *outline, node_id parent, node_id first)
{
    uint32_t count = (uint32_t)outline->count - first;
    if (outline->diff && parent)
        rank_by_change(outline, parent, first);
    qsort(outline->nodes + first, count, sizeof *outline->nodes, compare_nodes);
    struct outline_node *above = &outline->nodes[parent];
    above->first_child = count ? first : 0;
    above->child_count = count;
    for (node_id id = first; id < outline->count; id++) {
        struct outline_node *node = &outline->nodes[id];
        node->parent = parent;
        node->depth = above->depth + 1;
        node->level = above->level + (parent && count > 1);
        node->head = parent && count == 1 ? above->head : id;
        node->open = outline->default_open;
    }
}

/* `seen` has, for each stack of the profile, its latest index in the outline plus 1. */
static void collect_stacks(struct outline *outline, size_t first, const struct thread *thread,
                           bool is_base, uint32_t *seen)
{
    for (size_t i = 0; thread && i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        stack_id stack = run->activity.stack;
        enum thread_state state = outline->diff ? STATE_UNKNOWN : run_state(outline->profile, run);
        uint32_t index = seen[stack];
        while (index > first && outline->stacks[index - 1].state != state)
            index = outline->stacks[index - 1].other_state;
        if (index <= first) {
            struct outline_stack fresh = {
                .stack = stack, .state = state, .other_state = seen[stack]};
            ARRAY_PUSH(outline->stacks, outline->stack_count, outline->stack_capacity, fresh);
            index = seen[stack] = (uint32_t)outline->stack_count;
        }
        if (!is_base)
            outline->stacks[index - 1].weight += run->weight;
    }
}

static void add_thread(struct outline *outline, const struct outline_thread *thread, uint32_t *seen)
{
    size_t first = outline->stack_count;
    collect_stacks(outline, first, thread->now, false, seen);
    collect_stacks(outline, first, thread->base, true, seen);
    if (outline->stack_count == first)
        return;
    struct outline_node node = {.thread = (node_id)outline->count,
                                .name = thread->name,
                                .first_stack = (uint32_t)first,
                                .leaf = true,
                                .rank = thread->rank};
    outline->threads[node.thread] = *thread;
    for (size_t i = first; i < outline->stack_count; i++) {
        add_stack(&node, &outline->stacks[i]);
        node.leaf &= !outline->stacks[i].stack;
    }
    struct outline_node *root = &outline->nodes[0];
    root->total += node.total;
    for (size_t state = 0; state < STATE_COUNT; state++)
        root->states[state] += node.states[state];
    ARRAY_PUSH(outline->nodes, outline->count, outline->capacity, node);
}

static struct outline_thread describe_thread(const struct outline *outline, const double *ranks,
                                             size_t index)
{
    if (outline->diff) {
        const struct diff_pool *pool = &outline->diff->pools[index];
        return (struct outline_thread){.name = pool->name,
                                       .now = pool->now,
                                       .base = pool->base,
                                       .rank = rank_pool(outline->diff, index),
                                       .pool = index,
                                       .change = diff_pool_change(outline->diff, index)};
    }
    const struct thread *thread = &outline->profile->threads[index];
    return (struct outline_thread){.name = thread->name, .now = thread, .rank = ranks[index]};
}

/* Sorting has moved the threads' nodes; this brings `threads` into the same order. */
static void renumber_threads(struct outline *outline)
{
    struct outline_thread *sorted = must_calloc(outline->count, sizeof *sorted);
    for (node_id id = 1; id < outline->count; id++) {
        sorted[id] = outline->threads[outline->nodes[id].thread];
        outline->nodes[id].thread = id;
    }
    free(outline->threads);
    outline->threads = sorted;
}

struct outline *outline_new(const struct profile *profile, const struct diff *diff,
                            const double *ranks, bool inverted)
{
    size_t thread_count = diff ? diff->pool_count : profile->thread_count;
    struct outline *outline = must_malloc(sizeof *outline);
    *outline = (struct outline){
        .profile = profile,
        .diff = diff,
        .inverted = inverted,
        .threads = must_calloc(thread_count + 1, sizeof *outline->threads),
        .child_by_name = must_calloc(profile->strings.count, sizeof *outline->child_by_name),
    };
    ARRAY_PUSH(outline->nodes, outline->count, outline->capacity, (struct outline_node){0});
    uint32_t *seen = must_calloc(profile->stack_count, sizeof *seen);
    for (size_t i = 0; i < thread_count; i++) {
        struct outline_thread thread = describe_thread(outline, ranks, i);
        add_thread(outline, &thread, seen);
    }
    free(seen);
    link_children(outline, 0, 1);
    renumber_threads(outline);
    outline->nodes[0].open = true;
    outline->nodes[0].leaf = outline->count == 1;
    outline->cursor = outline->nodes[0].first_child;
    return outline;
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    for (node_id id = 1; id <= outline->nodes[0].child_count; id++)
        diff_tree_free(&outline->threads[id].changes);
    free(outline->threads);
    free(outline->nodes);
    free(outline->stacks);
    free(outline->spare_stacks);
    free(outline->frames);
    free(outline->child_by_name);
    free(outline);
}

/* Lists the frames of a thread's stacks, innermost first, unless that is done. */
static void unfold_thread(struct outline *outline, node_id id)
{
    const struct outline_node *thread = &outline->nodes[id];
    const struct stack *table = outline->profile->stacks;
    if (outline->threads[id].unfolded)
        return;
    outline->threads[id].unfolded = true;
    for (uint32_t i = 0; i < thread->stack_count; i++) {
        struct outline_stack *stack = &outline->stacks[thread->first_stack + i];
        stack->frames = outline->frame_count;
        for (stack_id at = stack->stack; at; at = table[at].parent)
            ARRAY_PUSH(outline->frames, outline->frame_count, outline->frame_capacity,
                       table[at].frame);
        stack->depth = (uint32_t)(outline->frame_count - stack->frames);
    }
}

/* The frame that is `step` steps from the thread's node, counting from 0. */
static frame_id frame_at(const struct outline *outline, const struct outline_stack *stack,
                         uint32_t step)
{
    return outline->frames[stack->frames + (outline->inverted ? step : stack->depth - 1 - step)];
}

static node_id *child_slot(struct outline *outline, frame_id frame)
{
    return &outline->child_by_name[outline->profile->frames[frame].name];
}

static void create_children(struct outline *outline, const struct outline_node *parent)
{
    uint32_t step = parent->depth - 1;
    for (uint32_t i = 0; i < parent->stack_count; i++) {
        const struct outline_stack *stack = &outline->stacks[parent->first_stack + i];
        if (stack->depth <= step)
            continue;
        frame_id frame = frame_at(outline, stack, step);
        node_id *slot = child_slot(outline, frame);
        if (!*slot) {
            *slot = (node_id)outline->count;
            struct outline_node fresh = {.thread = parent->thread,
                                         .name = outline->profile->frames[frame].name,
                                         .frame = frame,
                                         .leaf = true};
            ARRAY_PUSH(outline->nodes, outline->count, outline->capacity, fresh);
        }
        struct outline_node *child = &outline->nodes[*slot];
        add_stack(child, stack);
        child->leaf &= stack->depth == step + 1;
        if (outline->inverted ? step == 0 : stack->depth == step + 1)
            child->self += stack->weight;
    }
}

/* Rearranges the parent's stacks so that each new child's lie together. */
static void partition_stacks(struct outline *outline, const struct outline_node *parent,
                             node_id first)
{
    uint32_t step = parent->depth - 1, end = parent->first_stack;
    for (node_id id = first; id < outline->count; id++)
        outline->nodes[id].first_stack = end += outline->nodes[id].stack_count;
    outline->spare_stacks = array_reserve(outline->spare_stacks, &outline->spare_capacity,
                                          parent->stack_count, sizeof *outline->spare_stacks);
    memcpy(outline->spare_stacks, outline->stacks + parent->first_stack,
           parent->stack_count * sizeof *outline->stacks);
    for (uint32_t i = parent->stack_count; i-- > 0;) {
        const struct outline_stack *stack = &outline->spare_stacks[i];
        if (stack->depth <= step) {
            outline->stacks[end++] = *stack;
        } else {
            node_id child = *child_slot(outline, frame_at(outline, stack, step));
            outline->stacks[--outline->nodes[child].first_stack] = *stack;
        }
    }
}

/* One pass over the stacks here saves one for each node of a chain without forks. */
static uint32_t measure_shared_depth(const struct outline *outline, const struct outline_node *node,
                                     uint32_t from)
{
    const struct outline_stack *first = &outline->stacks[node->first_stack];
    uint32_t shared = first->depth;
    for (const struct outline_stack *stack = first;
         stack < first + node->stack_count && shared > from; stack++) {
        uint32_t step = from;
        while (step < shared && step + 1 < stack->depth &&
               frame_at(outline, stack, step) == frame_at(outline, first, step))
            step++;
        shared = step;
    }
    return shared;
}

static void add_sole_child(struct outline *outline, const struct outline_node *parent)
{
    struct outline_node child = *parent;
    child.frame = frame_at(outline, &outline->stacks[parent->first_stack], parent->depth - 1);
    child.name = outline->profile->frames[child.frame].name;
    child.self = 0;
    child.zoomed = false;
    ARRAY_PUSH(outline->nodes, outline->count, outline->capacity, child);
}

static void add_children(struct outline *outline, const struct outline_node *parent)
{
    node_id first = (node_id)outline->count;
    create_children(outline, parent);
    if (outline->nodes[first].stack_count == parent->stack_count)
        outline->nodes[first].first_stack = parent->first_stack;
    else
        partition_stacks(outline, parent, first);
    for (node_id id = first; id < outline->count; id++)
        outline->child_by_name[outline->nodes[id].name] = 0;
}

node_id outline_children(struct outline *outline, node_id node)
{
    struct outline_node parent = outline->nodes[node];
    if (parent.leaf || parent.child_count)
        return parent.first_child;
    unfold_thread(outline, parent.thread);
    struct outline_thread *thread = &outline->threads[parent.thread];
    if (outline->diff && parent.depth == 1)
        diff_tree_build(&thread->changes, outline->diff, thread->pool, outline->inverted);
    node_id first = (node_id)outline->count;
    if (parent.depth > 1 && parent.shared_depth < parent.depth)
        parent.shared_depth = measure_shared_depth(outline, &parent, parent.depth - 1);
    if (parent.shared_depth >= parent.depth)
        add_sole_child(outline, &parent);
    else
        add_children(outline, &parent);
    link_children(outline, node, first);
    return first;
}

node_id outline_sibling(const struct outline *outline, node_id node, int direction)
{
    const struct outline_node *parent = &outline->nodes[outline->nodes[node].parent];
    node_id sibling = node + (node_id)direction;
    return node && sibling - parent->first_child < parent->child_count ? sibling : 0;
}

bool outline_within(const struct outline *outline, node_id node, node_id ancestor)
{
    while (node > ancestor)
        node = outline->nodes[node].parent;
    return node == ancestor;
}

bool outline_holds(struct outline *outline, node_id node, name_test *test, void *context)
{
    const struct outline_node *at = &outline->nodes[node];
    unfold_thread(outline, at->thread);
    for (uint32_t i = 0; i < at->stack_count; i++) {
        const struct outline_stack *stack = &outline->stacks[at->first_stack + i];
        for (uint32_t step = at->depth - 1; step < stack->depth; step++)
            if (test(context, outline->profile->frames[frame_at(outline, stack, step)].name))
                return true;
    }
    return false;
}
