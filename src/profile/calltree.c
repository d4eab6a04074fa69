#include "profile/calltree.h"

#include <stdlib.h>
#include <string.h>

void calltree_init(struct calltree *tree, const struct profile *profile, bool inverted)
{
    *tree = (struct calltree){.profile = profile, .inverted = inverted};
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, (struct call_node){0});
}

void calltree_free(struct calltree *tree)
{
    free(tree->nodes);
    free(tree->path);
    id_index_free(&tree->index);
    int_map_free(&tree->ends);
}

static bool is_child(const struct call_node *node, node_id parent, string_id name)
{
    return node->parent == parent && node->name == name;
}

static node_id add_node(struct calltree *tree, node_id parent, string_id name, frame_id frame)
{
    struct call_node node = {.parent = parent, .name = name, .frame = frame};
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, node);
    return (node_id)tree->count - 1;
}

/* Most nodes come right after their parent. Those are found there, and stay out of the index. */
static node_id child_for(struct calltree *tree, node_id parent, frame_id frame)
{
    string_id name = tree->profile->frames[frame].name;
    if (parent + 1 == tree->count)
        return add_node(tree, parent, name, frame);
    if (is_child(&tree->nodes[parent + 1], parent, name))
        return parent + 1;

    uint64_t hash = hash_mix(0, (uint64_t)parent << 32 | name);
    struct id_search search = id_index_search(&tree->index, hash);
    for (node_id id; (id = id_index_next(&tree->index, &search));)
        if (is_child(&tree->nodes[id], parent, name))
            return id;
    node_id id = add_node(tree, parent, name, frame);
    id_index_add(&tree->index, hash, id);
    return id;
}

static node_id make_inverted_path(struct calltree *tree, stack_id stack)
{
    const struct stack *stacks = tree->profile->stacks;
    node_id node = 0;
    for (; stack; stack = stacks[stack].parent)
        node = child_for(tree, node, stacks[stack].frame);
    return node;
}

/* Ids rise along a path, so stepping back from the higher one finds where two paths meet. */
static node_id make_path(struct calltree *tree, stack_id stack)
{
    const struct stack *stacks = tree->profile->stacks;
    size_t shared = tree->path_length, fresh = 0;
    for (stack_id at = stack; at != (shared ? tree->path[shared - 1].stack : 0);) {
        if (shared && tree->path[shared - 1].stack > at) {
            shared--;
        } else {
            at = stacks[at].parent;
            fresh++;
        }
    }
    tree->path_length = shared + fresh;
    tree->path =
        array_reserve(tree->path, &tree->path_capacity, tree->path_length + 1, sizeof *tree->path);
    for (size_t i = tree->path_length; i-- > shared; stack = stacks[stack].parent)
        tree->path[i].stack = stack;

    node_id node = shared ? tree->path[shared - 1].node : 0;
    for (size_t i = shared; i < tree->path_length; i++)
        node = tree->path[i].node = child_for(tree, node, stacks[tree->path[i].stack].frame);
    return node;
}

node_id calltree_add_stack(struct calltree *tree, stack_id stack, double weight)
{
    uint64_t *end = int_map_slot(&tree->ends, stack);
    if (!*end)
        *end = tree->inverted ? make_inverted_path(tree, stack) : make_path(tree, stack);
    tree->nodes[*end].self += weight;
    return (node_id)*end;
}

void calltree_add_thread(struct calltree *tree, const struct thread *thread)
{
    for (size_t i = 0; i < thread->run_count; i++)
        calltree_add_stack(tree, thread->runs[i].activity.stack, thread->runs[i].weight);
}

/* The nodes' totals and first children must be 0. */
static void sum_and_link(struct calltree *tree)
{
    for (node_id id = (node_id)tree->count - 1; id; id--) {
        struct call_node *node = &tree->nodes[id];
        struct call_node *parent = &tree->nodes[node->parent];
        node->total += node->self;
        parent->total += node->total;
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
    tree->nodes[0].total += tree->nodes[0].self;
}

void calltree_finish(struct calltree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        tree->nodes[i].total = 0;
        tree->nodes[i].first_child = 0;
    }
    sum_and_link(tree);
}

void calltree_unmerged(struct calltree *tree, const struct profile *profile)
{
    const struct thread *threads = profile->threads;
    const struct stack *stacks = profile->stacks;
    /* At first 1 for a stack in use. */
    node_id *node_of = must_calloc(profile->stack_count, sizeof *node_of);
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < threads[t].run_count; i++)
            for (stack_id at = threads[t].runs[i].activity.stack; at && !node_of[at];
                 at = stacks[at].parent)
                node_of[at] = 1;

    calltree_init(tree, profile, false);
    tree->nodes =
        array_reserve(tree->nodes, &tree->capacity, profile->stack_count, sizeof *tree->nodes);
    for (stack_id id = 1; id < profile->stack_count; id++) {
        frame_id frame = stacks[id].frame;
        if (node_of[id])
            node_of[id] =
                add_node(tree, node_of[stacks[id].parent], profile->frames[frame].name, frame);
    }
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < threads[t].run_count; i++)
            tree->nodes[node_of[threads[t].runs[i].activity.stack]].self +=
                threads[t].runs[i].weight;
    free(node_of);
    sum_and_link(tree);
}

struct sibling {
    double key;
    const char *name;
    node_id id;
};

static int by_key_then_name(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? 1 : -1) : strcmp(a->name, b->name);
}

static int as_gdbpmp(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? 1 : -1) : strcmp(b->name, a->name);
}

/* Without `keys`, the totals serve. */
static void sort_children(struct calltree *tree, const double *keys,
                          int (*compare)(const void *, const void *))
{
    struct call_node *nodes = tree->nodes;
    struct sibling *siblings = NULL;
    size_t capacity = 0;
    for (size_t parent = 0; parent < tree->count; parent++) {
        node_id first = nodes[parent].first_child;
        if (!first || !nodes[first].next_sibling)
            continue;
        size_t count = 0;
        for (node_id id = first; id; id = nodes[id].next_sibling) {
            struct sibling sibling = {keys ? keys[id] : nodes[id].total,
                                      profile_text(tree->profile, nodes[id].name), id};
            ARRAY_PUSH(siblings, count, capacity, sibling);
        }
        qsort(siblings, count, sizeof *siblings, compare);
        nodes[parent].first_child = siblings[0].id;
        for (size_t i = 0; i < count; i++)
            nodes[siblings[i].id].next_sibling = i + 1 < count ? siblings[i + 1].id : 0;
    }
    free(siblings);
}

void calltree_sort(struct calltree *tree)
{
    sort_children(tree, NULL, as_gdbpmp);
}

void calltree_sort_by_key(struct calltree *tree, const double *keys)
{
    sort_children(tree, keys, by_key_then_name);
}

node_id calltree_next(const struct calltree *tree, node_id node, bool descend, size_t *depth)
{
    if (descend && tree->nodes[node].first_child) {
        ++*depth;
        return tree->nodes[node].first_child;
    }
    for (; node && !tree->nodes[node].next_sibling; node = tree->nodes[node].parent)
        --*depth;
    return tree->nodes[node].next_sibling;
}
