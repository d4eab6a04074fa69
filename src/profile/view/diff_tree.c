#include "profile/view/diff_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

node_id diff_tree_end(const struct diff_tree *tree, stack_id stack)
{
    return (node_id)*int_map_find(&tree->tree.ends, stack);
}

/* The places that a stay counts to. */
struct places {
    const struct diff_tree *tree;
    const uint32_t *by_node; /* NULL if each node is its own place */
    bool self_only;          /* else all nodes on the way to the root count too */
};

static void find_places(void *context, struct visit_counter *counter, const struct stay *stay)
{
    const struct places *places = context;
    const struct call_node *nodes = places->tree->tree.nodes;
    for (node_id node = diff_tree_end(places->tree, stay->stack);; node = nodes[node].parent) {
        visits_add(counter, places->by_node ? places->by_node[node] : node, stay->start,
                   stay->weight);
        if (!node || places->self_only)
            return;
    }
}

static struct change *changes_at(struct places places, size_t count)
{
    return diff_changes(places.tree->diff, places.tree->pool, count, find_places, &places);
}

static void find_biggest(struct diff_tree *tree)
{
    size_t count = tree->tree.count;
    double *any = tree->biggest = must_calloc(count, sizeof *any);
    double *real = tree->biggest_real = must_calloc(count, sizeof *real);
    for (node_id id = (node_id)count; id--;) {
        node_id parent = tree->tree.nodes[id].parent;
        const struct change *change = &tree->changes[id];
        any[id] = fmax(any[id], change->size);
        real[id] = fmax(real[id], change->noise ? 0 : change->size);
        any[parent] = fmax(any[parent], any[id]);
        real[parent] = fmax(real[parent], real[id]);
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
    tree->changes = changes_at((struct places){.tree = tree}, tree->tree.count);
    find_biggest(tree);
    calltree_sort_by_key(&tree->tree, tree->biggest);
}

void diff_tree_free(struct diff_tree *tree)
{
    calltree_free(&tree->tree);
    free(tree->changes);
    free(tree->biggest);
    free(tree->biggest_real);
}

struct change *diff_tree_self_changes(const struct diff_tree *tree)
{
    return changes_at((struct places){.tree = tree, .self_only = true}, tree->tree.count);
}

static int by_biggest_change(const void *left, const void *right, void *profile)
{
    const struct diff_row *a = left, *b = right;
    if (a->self.size != b->self.size)
        return a->self.size < b->self.size ? 1 : -1;
    if (a->total.size != b->total.size)
        return a->total.size < b->total.size ? 1 : -1;
    return strcmp(profile_text(profile, a->name), profile_text(profile, b->name));
}

struct diff_row *diff_functions(const struct diff_tree *tree, size_t *count)
{
    const struct call_node *nodes = tree->tree.nodes;
    struct diff_row *rows = NULL;
    size_t capacity = 0;
    *count = 0;
    /* A function's place is its row plus 1, and 0 is the root's. */
    struct int_map by_name = {0};
    uint32_t *by_node = must_calloc(tree->tree.count, sizeof *by_node);
    for (node_id id = 1; id < tree->tree.count; id++) {
        uint64_t *place = int_map_slot(&by_name, nodes[id].name);
        if (!*place) {
            struct diff_row row = {.name = nodes[id].name, .frame = nodes[id].frame};
            ARRAY_PUSH(rows, *count, capacity, row);
            *place = *count;
        }
        by_node[id] = (uint32_t)*place;
    }
    struct change *self = changes_at((struct places){tree, by_node, true}, *count + 1);
    struct change *total = changes_at((struct places){tree, by_node, false}, *count + 1);
    for (size_t i = 0; i < *count; i++) {
        rows[i].self = self[i + 1];
        rows[i].total = total[i + 1];
    }
    if (*count)
        qsort_r(rows, *count, sizeof *rows, by_biggest_change, (void *)tree->tree.profile);
    free(self);
    free(total);
    free(by_node);
    int_map_free(&by_name);
    return rows;
}
