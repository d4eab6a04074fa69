#include "analysis/diff_tree.h"

#include <math.h>
#include <stdlib.h>

node_id diff_tree_end(const struct diff_tree *tree, stack_id stack)
{
    return (node_id)*int_map_find(&tree->tree.ends, stack);
}

static void find_end(void *context, struct visit_counter *counter, const struct segment *segment)
{
    visits_add(counter, diff_tree_end(context, segment->stack), segment->start, segment->weight);
}

static void find_path(void *context, struct visit_counter *counter, const struct segment *segment)
{
    const struct diff_tree *tree = context;
    for (node_id id = diff_tree_end(tree, segment->stack); id; id = tree->tree.nodes[id].parent)
        visits_add(counter, id, segment->start, segment->weight);
    visits_add(counter, 0, segment->start, segment->weight);
}

static void find_biggest(struct diff_tree *tree)
{
    size_t count = tree->tree.count;
    double *any = tree->biggest = must_calloc(count, sizeof *any);
    double *significant = tree->biggest_significant = must_calloc(count, sizeof *significant);
    for (node_id id = (node_id)count; id--;) {
        node_id parent = tree->tree.nodes[id].parent;
        const struct change *change = &tree->changes[id];
        any[id] = fmax(any[id], change->size);
        significant[id] = fmax(significant[id], change->noise ? 0 : change->size);
        any[parent] = fmax(any[parent], any[id]);
        significant[parent] = fmax(significant[parent], significant[id]);
    }
}

void diff_tree_build(struct diff_tree *tree, const struct diff *diff, size_t pool, bool inverted)
{
    *tree = (struct diff_tree){.diff = diff, .pool = pool};
    calltree_init(&tree->tree, diff->profile, inverted);
    for (size_t i = 0; i < diff->pool_count; i++) {
        if (pool != DIFF_MERGED && pool != i)
            continue;
        const struct thread *base = diff->pools[i].base;
        calltree_add_thread(&tree->tree, diff->pools[i].now);
        for (size_t run = 0; run < base->run_count; run++)
            calltree_add_stack(&tree->tree, base->runs[run].activity.stack, 0);
    }
    calltree_finish(&tree->tree);
    tree->changes = diff_changes(diff, pool, tree->tree.count, find_path, tree);
    find_biggest(tree);
    calltree_sort_by_key(&tree->tree, tree->biggest);
}

void diff_tree_free(struct diff_tree *tree)
{
    calltree_free(&tree->tree);
    free(tree->changes);
    free(tree->biggest);
    free(tree->biggest_significant);
}

struct change *diff_tree_self_changes(const struct diff_tree *tree)
{
    return diff_changes(tree->diff, tree->pool, tree->tree.count, find_end, (void *)tree);
}
