#include "analysis/flat.h"

#include <stdlib.h>
#include <string.h>

enum relation {
    EVERY_FUNCTION,
    CALLERS,
    CALLEES,
};

/* The node whose name is the row that `id` counts towards, or 0. */
static node_id row_node(const struct calltree *tree, node_id id, enum relation relation,
                        string_id function)
{
    const struct call_node *node = &tree->nodes[id];
    if (relation == CALLERS)
        return node->name == function ? node->parent : 0;
    if (relation == CALLEES)
        return node->parent && tree->nodes[node->parent].name == function ? id : 0;
    return id;
}

/* What the walk knows of a name. */
struct name_state {
    uint32_t row;     /* plus 1 */
    uint32_t on_path; /* nodes above the current one that count to that row */
};

static void count_node(struct flat_table *table, struct name_state *state,
                       const struct call_node *named, const struct call_node *node)
{
    if (!state->row) {
        struct flat_row row = {.name = named->name, .frame = named->frame};
        ARRAY_PUSH(table->rows, table->count, table->capacity, row);
        state->row = (uint32_t)table->count;
    }
    struct flat_row *row = &table->rows[state->row - 1];
    row->self += node->self;
    if (state->on_path++ == 0)
        row->total += node->total;
}

/* Marks the nodes below which a row may gain something. The caller frees the marks. */
static bool *mark_wanted(const struct calltree *tree, string_id function)
{
    bool *wanted = must_calloc(tree->count, sizeof *wanted);
    for (node_id id = (node_id)tree->count - 1; id; id--)
        if (wanted[id] || tree->nodes[id].name == function)
            wanted[id] = wanted[tree->nodes[id].parent] = true;
    return wanted;
}

/* `wanted` is NULL for all nodes. */
static void fill(struct flat_table *table, const struct calltree *tree, enum relation relation,
                 string_id function, const bool *wanted)
{
    const struct call_node *nodes = tree->nodes;
    struct name_state *by_name = must_calloc(tree->profile->strings.count, sizeof *by_name);
    table->count = 0;
    table->weight = nodes[0].total;

    size_t depth = 0;
    for (node_id last = 0, id; (id = calltree_next(tree, last, !wanted || wanted[last], &depth));
         last = id) {
        for (; last != nodes[id].parent; last = nodes[last].parent) {
            node_id left = row_node(tree, last, relation, function);
            if (left)
                by_name[nodes[left].name].on_path--;
        }
        node_id named = row_node(tree, id, relation, function);
        if (named)
            count_node(table, &by_name[nodes[named].name], &nodes[named], &nodes[id]);
    }
    free(by_name);
    flat_sort(table, tree->profile, relation == EVERY_FUNCTION ? FLAT_BY_SELF : FLAT_BY_TOTAL);
}

void flat_functions(struct flat_table *table, const struct calltree *tree)
{
    fill(table, tree, EVERY_FUNCTION, 0, NULL);
}

void flat_neighbours(struct flat_table *callers, struct flat_table *callees,
                     const struct calltree *tree, string_id function)
{
    bool *wanted = mark_wanted(tree, function);
    fill(callers, tree, CALLERS, function, wanted);
    fill(callees, tree, CALLEES, function, wanted);
    free(wanted);
}

struct ordering {
    const struct profile *profile;
    enum flat_order order;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct flat_row *a = left, *b = right;
    const struct ordering *ordering = context;
    int by_self = (a->self < b->self) - (a->self > b->self);
    int by_total = (a->total < b->total) - (a->total > b->total);
    if (ordering->order == FLAT_BY_SELF && (by_self || by_total))
        return by_self ? by_self : by_total;
    if (ordering->order == FLAT_BY_TOTAL && (by_self || by_total))
        return by_total ? by_total : by_self;
    return strcmp(profile_text(ordering->profile, a->name),
                  profile_text(ordering->profile, b->name));
}

void flat_sort(struct flat_table *table, const struct profile *profile, enum flat_order order)
{
    if (table->count)
        qsort_r(table->rows, table->count, sizeof *table->rows, compare_rows,
                &(struct ordering){profile, order});
}

void flat_free(struct flat_table *table)
{
    free(table->rows);
    *table = (struct flat_table){0};
}
