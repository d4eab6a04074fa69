#include "profile/view/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/copy.h"
#include "profile/view/flat.h"
#include "profile/view/pools.h"
#include "profile/view/selection.h"
#include "profile/view/summary.h"
#include "profile/view/weight.h"

/* Standard errors that chance exceeds once in a hundred. A tree has so many nodes that the usual
 * once in twenty would cry wolf in every diff. */
#define NOISE_LIMIT 2.576

enum side {
    BASE,
    NOW,
    SIDES,
};

/* The diff's profile has a thread for each side of each pool. */
struct pairing {
    const struct view *view;
    struct diff *diff;
    struct pools pools;
    size_t capacity;
    bool by_name; /* else all threads are one pool */
};

static bool is_chosen(const struct view *view, const struct profile *source,
                      const struct thread *thread)
{
    return thread->run_count &&
           thread_filter_accepts(&view->options.threads, profile_text(source, thread->name));
}

static size_t count_pools(const struct view *view, const struct profile *source)
{
    struct pools pools;
    pools_init(&pools);
    for (size_t i = 0; i < source->thread_count; i++)
        if (is_chosen(view, source, &source->threads[i]))
            pools_place(&pools, profile_text(source, source->threads[i].name));
    size_t count = pools.count;
    pools_free(&pools);
    return count;
}

/* Threads inherit their program's name, so two builds with one pool each pair up whatever they
 * are called. */
static bool pairs_by_name(const struct view *view)
{
    return view->source->traits & view->base_source->traits & HAS_THREADS &&
           (count_pools(view, view->source) > 1 || count_pools(view, view->base_source) > 1);
}

static size_t pool_of(struct pairing *pairing, const char *thread_name)
{
    struct diff *diff = pairing->diff;
    size_t index = pools_place(&pairing->pools, thread_name);
    if (!pairing->by_name)
        index = 0;
    if (index == diff->pool_count) {
        ARRAY_PUSH(diff->pools, diff->pool_count, pairing->capacity, (struct diff_pool){0});
        for (enum side side = BASE; side < SIDES; side++) {
            size_t thread = profile_add_thread(diff->profile, NULL, 0, 0);
            diff->profile->threads[thread].members = 0;
        }
    }
    return index;
}

static struct diff_whole measure_thread(const struct view *view, const struct profile *source,
                                        const struct thread *thread)
{
    bool cpu_time = (view->source->traits | view->base_source->traits) & ON_CPU_ONLY;
    struct diff_whole whole = {0};
    for (size_t i = 0; i < thread->run_count; i++) {
        struct run run = thread->runs[i];
        if (!select_time(&view->options, source->unit, &run) ||
            (cpu_time && run_state(source, &run) != STATE_RUNNING))
            continue;
        whole.weight += run.weight;
        /* A timed run in another unit rests on at least one observation. */
        if (source->unit == UNIT_SAMPLES)
            whole.samples += run.weight;
        else if (source->traits & HAS_TIMES)
            whole.samples++;
    }
    return whole;
}

static void add_whole(struct diff_scale *scale, enum side side, struct diff_whole part)
{
    struct diff_whole *whole = side == BASE ? &scale->base : &scale->now;
    whole->weight += part.weight;
    whole->samples += part.samples;
}

static void measure_side(struct pairing *pairing, const struct profile *source, enum side side)
{
    struct diff *diff = pairing->diff;
    for (size_t i = 0; i < source->thread_count; i++) {
        const struct thread *thread = &source->threads[i];
        if (!is_chosen(pairing->view, source, thread))
            continue;
        size_t pool = pool_of(pairing, profile_text(source, thread->name));
        struct diff_whole whole = measure_thread(pairing->view, source, thread);
        add_whole(&diff->pools[pool].scale, side, whole);
        add_whole(&diff->scale, side, whole);
        diff->profile->threads[pool * SIDES + side].members += thread->members;
    }
}

static void copy_side(struct pairing *pairing, const struct profile *shown, enum side side)
{
    struct profile_copy copy;
    copy_begin(&copy, shown, pairing->diff->profile);
    if (side == NOW)
        copy_header(&copy);
    for (size_t t = 0; t < shown->thread_count; t++) {
        const struct thread *thread = &shown->threads[t];
        if (!thread->run_count)
            continue;
        size_t pool = pool_of(pairing, profile_text(shown, thread->name));
        for (size_t i = 0; i < thread->run_count; i++) {
            struct run run = thread->runs[i];
            run.activity = copy_activity(&copy, &run.activity);
            profile_add_run(copy.to, pool * SIDES + side, &run);
        }
    }
    copy_end(&copy);
}

/* Names the pools, and leaves out those of which the view shows nothing. */
static void finish_pools(struct pairing *pairing)
{
    struct diff *diff = pairing->diff;
    size_t kept = 0;
    for (size_t i = 0; i < diff->pool_count; i++) {
        struct diff_pool pool = diff->pools[i];
        struct thread *sides = &diff->profile->threads[i * SIDES];
        if (diff->profile->traits & HAS_THREADS)
            pool.name = pool_intern_name(&pairing->pools.items[i], diff->profile);
        sides[BASE].name = sides[NOW].name = pool.name;
        pool.base = &sides[BASE];
        pool.now = &sides[NOW];
        if (pool.base->run_count || pool.now->run_count)
            diff->pools[kept++] = pool;
    }
    diff->pool_count = kept;
}

void diff_open(struct diff *diff, const struct view *view)
{
    uint32_t traits = view->profile->traits & view->base->traits & ~(uint32_t)HAS_TIMES;
    traits |= (view->profile->traits | view->base->traits) & ON_CPU_ONLY;
    *diff = (struct diff){.profile = profile_new(traits)};
    struct pairing pairing = {.view = view, .diff = diff, .by_name = pairs_by_name(view)};
    pools_init(&pairing.pools);
    measure_side(&pairing, view->source, NOW);
    measure_side(&pairing, view->base_source, BASE);
    copy_side(&pairing, view->profile, NOW);
    copy_side(&pairing, view->base, BASE);
    finish_pools(&pairing);
    pools_free(&pairing.pools);
}

void diff_close(struct diff *diff)
{
    profile_free(diff->profile);
    free(diff->pools);
    *diff = (struct diff){0};
}

/* The test for two proportions. */
static bool is_noise(const struct diff_scale *scale, const struct change *change)
{
    double before = scale->base.samples, after = scale->now.samples;
    if (fabs(change->delta) < 1e-9)
        return true;
    if (before <= 0 || after <= 0)
        return false;
    double pooled = (change->base * before + change->now * after) / (before + after);
    double variance = pooled * (100 - pooled) * (1 / before + 1 / after);
    /* Pooling alone would make much of a single sample in the shorter of two unequal profiles. */
    variance = fmax(variance, change->base * (100 - change->base) / before +
                                  change->now * (100 - change->now) / after);
    return change->delta * change->delta < NOISE_LIMIT * NOISE_LIMIT * variance;
}

struct change diff_change(const struct diff_scale *scale, double base_weight, double now_weight)
{
    struct change change = {
        .base = weight_percent(base_weight, scale->base.weight),
        .now = weight_percent(now_weight, scale->now.weight),
    };
    change.delta = change.now - change.base;
    change.noise = is_noise(scale, &change);
    return change;
}

/* The same stack below one more frame, which ends up next to the tree's root. */
static stack_id under_frame(struct profile *profile, stack_id stack, frame_id frame, bool inverted,
                            struct frame_list *scratch)
{
    if (inverted)
        return profile_stack(profile, stack, frame);
    profile_unfold(profile, stack, scratch);
    stack = profile_stack(profile, 0, frame);
    for (size_t i = 0; i < scratch->count; i++)
        stack = profile_stack(profile, stack, scratch->frames[i]);
    return stack;
}

struct planting {
    struct diff_tree *tree;
    struct profile *profile;
    bool named;
    size_t cleared, capacity; /* of `base_self` */
    struct frame_list scratch;
};

static void cover_nodes(struct planting *planting)
{
    struct diff_tree *tree = planting->tree;
    while (planting->cleared < tree->tree.count)
        ARRAY_PUSH(tree->base_self, planting->cleared, planting->capacity, 0);
}

static void plant_thread(struct planting *planting, const struct thread *thread, enum side side)
{
    struct diff_tree *tree = planting->tree;
    frame_id label = 0;
    if (planting->named && thread->name)
        label = profile_frame(planting->profile, &(struct frame){.name = thread->name});
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        stack_id stack = run->activity.stack;
        if (label)
            stack = under_frame(planting->profile, stack, label, tree->tree.inverted,
                                &planting->scratch);
        node_id node = calltree_add_stack(&tree->tree, stack, side == NOW ? run->weight : 0);
        cover_nodes(planting);
        if (side == BASE)
            tree->base_self[node] += run->weight;
    }
}

static void sum_changes(struct diff_tree *tree)
{
    size_t count = tree->tree.count;
    tree->base_total = must_calloc(count, sizeof *tree->base_total);
    tree->biggest = must_calloc(count, sizeof *tree->biggest);
    for (node_id id = (node_id)count; id--;) {
        node_id parent = tree->tree.nodes[id].parent;
        tree->base_total[id] += tree->base_self[id];
        tree->biggest[id] = fmax(tree->biggest[id], fabs(diff_tree_change(tree, id).delta));
        if (id) {
            tree->base_total[parent] += tree->base_total[id];
            tree->biggest[parent] = fmax(tree->biggest[parent], tree->biggest[id]);
        }
    }
}

void diff_tree_build(struct diff_tree *tree, struct diff *diff, size_t pool, bool inverted)
{
    bool all = pool == DIFF_MERGED || pool == DIFF_NAMED;
    *tree = (struct diff_tree){.scale = all ? diff->scale : diff->pools[pool].scale};
    calltree_init(&tree->tree, diff->profile, inverted);
    struct planting planting = {
        .tree = tree, .profile = diff->profile, .named = pool == DIFF_NAMED};
    cover_nodes(&planting);
    for (size_t i = all ? 0 : pool; i < (all ? diff->pool_count : pool + 1); i++) {
        plant_thread(&planting, diff->pools[i].now, NOW);
        plant_thread(&planting, diff->pools[i].base, BASE);
    }
    free(planting.scratch.frames);
    calltree_finish(&tree->tree);
    sum_changes(tree);
    calltree_sort_by_key(&tree->tree, tree->biggest);
}

void diff_tree_free(struct diff_tree *tree)
{
    calltree_free(&tree->tree);
    free(tree->base_self);
    free(tree->base_total);
    free(tree->biggest);
}

static int by_biggest_change(const void *left, const void *right, void *profile)
{
    const struct diff_row *a = left, *b = right;
    if (fabs(a->self.delta) != fabs(b->self.delta))
        return fabs(a->self.delta) < fabs(b->self.delta) ? 1 : -1;
    if (fabs(a->total.delta) != fabs(b->total.delta))
        return fabs(a->total.delta) < fabs(b->total.delta) ? 1 : -1;
    return strcmp(profile_text(profile, a->name), profile_text(profile, b->name));
}

static void flat_of_base(struct flat_table *table, const struct diff_tree *tree)
{
    struct calltree base = tree->tree;
    base.nodes = must_calloc(base.count, sizeof *base.nodes);
    for (size_t i = 0; i < base.count; i++) {
        base.nodes[i] = tree->tree.nodes[i];
        base.nodes[i].self = tree->base_self[i];
        base.nodes[i].total = tree->base_total[i];
    }
    flat_functions(table, &base);
    free(base.nodes);
}

struct diff_row *diff_functions(const struct diff_tree *tree, size_t *count)
{
    const struct profile *profile = tree->tree.profile;
    struct flat_table base = {0}, now = {0};
    flat_of_base(&base, tree);
    flat_functions(&now, &tree->tree);
    /* Both have the same functions, so this puts them in step. */
    flat_sort(&base, profile, FLAT_BY_NAME);
    flat_sort(&now, profile, FLAT_BY_NAME);

    *count = now.count;
    struct diff_row *rows = must_calloc(now.count, sizeof *rows);
    for (size_t i = 0; i < now.count; i++) {
        rows[i] = (struct diff_row){
            .name = now.rows[i].name,
            .frame = now.rows[i].frame,
            .self = diff_change(&tree->scale, base.rows[i].self, now.rows[i].self),
            .total = diff_change(&tree->scale, base.rows[i].total, now.rows[i].total),
        };
    }
    qsort_r(rows, now.count, sizeof *rows, by_biggest_change, (void *)profile);
    flat_free(&base);
    flat_free(&now);
    return rows;
}
