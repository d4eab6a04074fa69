/* Makes a lazy tree with the nodes of its threads and processes. lazy_tree.c adds their frames. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff_functions.h"
#include "profile/processes.h"
#include "profile/view/runs.h"
#include "tui/model/lazy_tree.h"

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
    return lazy_node_rank(significant, any);
}

/* `seen` has, for each stack of the profile, its latest index in the tree plus 1. */
static void collect_stacks(struct lazy_tree *tree, size_t first, const struct thread *thread,
                           bool is_base, uint32_t *seen)
{
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        stack_id stack = run->activity.stack;
        enum thread_state state = tree->diff ? STATE_UNKNOWN : run_state(tree->profile, run);
        uint32_t index = seen[stack];
        while (index > first && tree->stacks[index - 1].state != state)
            index = tree->stacks[index - 1].other_state;
        if (index <= first) {
            struct lazy_stack fresh = {.stack = stack, .state = state, .other_state = seen[stack]};
            ARRAY_PUSH(tree->stacks, tree->stack_count, tree->stack_capacity, fresh);
            index = seen[stack] = (uint32_t)tree->stack_count;
        }
        if (!is_base)
            tree->stacks[index - 1].weight += run->weight;
    }
}

static void add_weights(struct lazy_node *sum, const struct lazy_node *node)
{
    sum->total += node->total;
    for (size_t state = 0; state < STATE_COUNT; state++)
        sum->states[state] += node->states[state];
}

/* `index` is that of a pool of the diff, or else of a thread of the profile. */
static void add_thread(struct lazy_tree *tree, size_t index, double rank, uint32_t *seen)
{
    const struct diff *diff = tree->diff;
    struct lazy_thread thread = {
        .now = diff ? diff->pools[index].now : &tree->profile->threads[index], .pool = index};
    size_t first = tree->stack_count;
    collect_stacks(tree, first, thread.now, false, seen);
    if (diff) {
        collect_stacks(tree, first, diff->pools[index].base, true, seen);
        thread.change = diff_pool_change(diff, index);
    }
    if (tree->stack_count == first)
        return;
    struct lazy_node node = {.thread = (node_id)tree->count,
                             .name = thread.now->name,
                             .first_stack = (uint32_t)first,
                             .leaf = true,
                             .rank = rank};
    tree->threads[node.thread] = thread;
    for (size_t i = first; i < tree->stack_count; i++) {
        lazy_node_add_stack(&node, &tree->stacks[i]);
        node.leaf &= !tree->stacks[i].stack;
    }
    add_weights(&tree->nodes[0], &node);
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, node);
}

/* Moves the threads' nodes below those of their processes. */
struct nesting {
    struct lazy_tree *tree;
    struct lazy_node *nodes; /* of the threads, by their ids until then */
    bool *is_one_thread;     /* by process */
    struct int_map parents;  /* from a process, or in a diff its name, to its node */
    node_id *next;           /* by `thread`: the first thread of a process; the next of a thread */
    node_id last;            /* the last entry of the tree's `threads` that is in use */
};

/* Returns what the threads of its process have in common, or 0 if it has none. */
static uint32_t find_process(struct nesting *nesting, struct lazy_thread *thread, string_id *name)
{
    const struct lazy_tree *tree = nesting->tree;
    if (tree->diff) {
        const struct diff_pool *pool = &tree->diff->pools[thread->pool];
        thread->is_process = pool->is_process;
        thread->kind = pool->process ? must_strdup(profile_text(tree->profile, pool->kind)) : NULL;
        return *name = pool->process;
    }
    process_index index = thread->now->process;
    if (index) {
        struct buffer kind = {0};
        process_kind(&kind, tree->profile, index, LIKE_WAITING, 0);
        thread->kind = buffer_take(&kind);
        thread->process = &tree->profile->processes[index];
        thread->is_process = nesting->is_one_thread[index];
        *name = process_name(tree->profile, index);
    }
    return index;
}

static node_id add_process(struct nesting *nesting, const struct lazy_node *first, string_id name)
{
    struct lazy_tree *tree = nesting->tree;
    struct lazy_thread *process = &tree->threads[++nesting->last];
    *process = tree->threads[first->thread];
    process->is_process = true;
    process->kind = must_strdup(process->kind);
    if (tree->diff)
        process->change = diff_process_change(tree->diff, name);
    struct lazy_node node = {.thread = nesting->last,
                             .name = name,
                             .first_stack = first->first_stack,
                             .rank = tree->diff ? first->rank : 0};
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, node);
    return (node_id)tree->count - 1;
}

static void place_thread(struct nesting *nesting, struct lazy_node node)
{
    struct lazy_tree *tree = nesting->tree;
    struct lazy_thread *thread = &tree->threads[node.thread];
    string_id name = 0;
    uint32_t process = find_process(nesting, thread, &name);
    if (!process || thread->is_process) {
        node.name = process ? name : node.name;
        ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, node);
        return;
    }
    uint64_t *slot = int_map_slot(&nesting->parents, process);
    if (!*slot)
        *slot = add_process(nesting, &node, name);
    struct lazy_node *parent = &tree->nodes[*slot];
    add_weights(parent, &node);
    parent->rank = tree->diff ? fmax(parent->rank, node.rank) : parent->rank + node.rank;
    nesting->next[node.thread] = nesting->next[parent->thread];
    nesting->next[parent->thread] = node.thread;
}

static void link_threads(struct nesting *nesting, node_id process)
{
    struct lazy_tree *tree = nesting->tree;
    node_id first = (node_id)tree->count, entry = tree->nodes[process].thread;
    for (node_id id = nesting->next[entry]; id; id = nesting->next[id])
        ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, nesting->nodes[id]);
    tree->nodes[process].depth = 0;
    lazy_tree_link_children(tree, process, first);
    tree->threads[entry].now = tree->threads[tree->nodes[first].thread].now;
}

static void nest_threads(struct lazy_tree *tree)
{
    node_id count = (node_id)tree->count;
    struct nesting nesting = {
        .tree = tree,
        .nodes = memcpy(must_calloc(count, sizeof *tree->nodes), tree->nodes,
                        count * sizeof *tree->nodes),
        .is_one_thread = one_thread_processes(tree->profile),
        .next = must_calloc(2 * (size_t)count, sizeof *nesting.next),
        .last = count - 1,
    };
    tree->count = 1;
    for (node_id id = 1; id < count; id++)
        place_thread(&nesting, nesting.nodes[id]);
    lazy_tree_link_children(tree, 0, 1);
    for (node_id id = 1; id <= tree->nodes[0].child_count; id++)
        if (tree->nodes[id].thread >= count)
            link_threads(&nesting, id);
    int_map_free(&nesting.parents);
    free(nesting.next);
    free(nesting.is_one_thread);
    free(nesting.nodes);
}

static bool shows_processes(const struct profile *profile, const struct diff *diff)
{
    for (size_t i = 0; diff && i < diff->pool_count; i++)
        if (diff->pools[i].process)
            return true;
    return !diff && has_several_processes(profile);
}

static void list_rows(struct lazy_tree *tree)
{
    tree->rows = must_calloc(tree->count, sizeof *tree->rows);
    for (node_id id = tree->nodes[0].first_child; id;) {
        tree->threads[id].row = tree->row_count;
        tree->rows[tree->row_count++] = id;
        id = tree->nodes[id].depth ? lazy_tree_after(tree, id) : tree->nodes[id].first_child;
    }
}

/* Sorting has moved the threads' nodes; this brings `threads` into the same order. */
static void renumber_threads(struct lazy_tree *tree)
{
    struct lazy_thread *sorted = must_calloc(tree->count, sizeof *sorted);
    for (node_id id = 1; id < tree->count; id++) {
        sorted[id] = tree->threads[tree->nodes[id].thread];
        tree->nodes[id].thread = id;
    }
    free(tree->threads);
    tree->threads = sorted;
}

struct lazy_tree *lazy_tree_new(const struct profile *profile, const struct diff *diff,
                                const double *ranks, bool inverted)
{
    size_t thread_count = diff ? diff->pool_count : profile->thread_count;
    struct lazy_tree *tree = must_malloc(sizeof *tree);
    *tree = (struct lazy_tree){
        .profile = profile,
        .diff = diff,
        .inverted = inverted,
        .threads = must_calloc(2 * thread_count + 1, sizeof *tree->threads),
        .has_processes = shows_processes(profile, diff),
        .child_by_name = must_calloc(profile->strings.count, sizeof *tree->child_by_name),
    };
    ARRAY_PUSH(tree->nodes, tree->count, tree->capacity, (struct lazy_node){0});
    uint32_t *seen = must_calloc(profile->stack_count, sizeof *seen);
    for (size_t i = 0; i < thread_count; i++)
        add_thread(tree, i, diff ? rank_pool(diff, i) : ranks[i], seen);
    free(seen);
    if (tree->has_processes)
        nest_threads(tree);
    else
        lazy_tree_link_children(tree, 0, 1);
    renumber_threads(tree);
    list_rows(tree);
    tree->nodes[0].open = true;
    tree->nodes[0].leaf = tree->count == 1;
    tree->cursor = tree->nodes[0].first_child;
    return tree;
}

void lazy_tree_free(struct lazy_tree *tree)
{
    if (!tree)
        return;
    for (node_id id = 1; id <= tree->row_count; id++) {
        diff_tree_free(&tree->threads[id].changes);
        free(tree->threads[id].kind);
    }
    free(tree->rows);
    free(tree->threads);
    free(tree->nodes);
    free(tree->stacks);
    free(tree->spare_stacks);
    free(tree->frames);
    free(tree->child_by_name);
    free(tree);
}
