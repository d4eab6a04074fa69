/* The lazy tree against the call tree that the reports use, on random profiles. */
#include <stdio.h>

#include "sketch.h"

#include "base/random.h"
#include "tui/model/browse.h"
#include "tui/model/tree_rows.h"

enum {
    THREADS = 3,
    ROUNDS = 40
};

static const double ranks[THREADS] = {3, 2, 1};

static struct profile *random_profile(uint64_t *seed)
{
    struct profile *profile = profile_new(RECORDED);
    for (int thread = 0; thread < THREADS; thread++) {
        sketch_thread(profile, (const char *[]){"one", "two", "three"}[thread]);
        for (uint32_t runs = 1 + random_below(seed, 30); runs; runs--) {
            struct buffer path = {0};
            for (uint32_t depth = random_below(seed, 7); depth; depth--)
                buffer_printf(&path, "%c;", 'a' + random_below(seed, 4));
            sketch_run(profile, buffer_text(&path), STATE_RUNNING + random_below(seed, 4),
                       0.5 * (1 + random_below(seed, 9)));
            buffer_free(&path);
        }
    }
    return profile;
}

static node_id twin_of(const struct calltree *expected, node_id parent, string_id name)
{
    node_id id = expected->nodes[parent].first_child;
    while (id && expected->nodes[id].name != name)
        id = expected->nodes[id].next_sibling;
    assert_int_not_equal(id, 0);
    return id;
}

static void assert_thread_agrees(struct lazy_tree *tree, node_id thread)
{
    struct calltree expected;
    calltree_init(&expected, tree->profile, tree->inverted);
    calltree_add_thread(&expected, tree->threads[thread].now);
    calltree_finish(&expected);
    node_id path[16] = {0};
    size_t count = 1;
    for (node_id id = browse_step(tree, thread, +1); id && tree->nodes[id].depth > 1;
         id = browse_step(tree, id, +1), count++) {
        const struct lazy_node *node = &tree->nodes[id];
        node_id twin = path[node->depth] = twin_of(&expected, path[node->depth - 1], node->name);
        assert_near(node->total, expected.nodes[twin].total);
        if (!tree->inverted)
            assert_near(node->self, expected.nodes[twin].self);
        assert_int_equal(node->leaf, !expected.nodes[twin].first_child);
        node_id before = lazy_tree_sibling(tree, id, -1);
        assert_true(!before || tree->nodes[before].total >= node->total);
    }
    assert_int_equal(count, expected.count);
    calltree_free(&expected);
}

static void agrees_with_the_call_tree(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct profile *profile = random_profile(&seed);
        struct lazy_tree *tree = lazy_tree_new(profile, NULL, ranks, round % 2);
        browse_open_all(tree, true);
        for (node_id thread = 1; thread <= THREADS; thread++)
            assert_thread_agrees(tree, thread);
        lazy_tree_free(tree);
        profile_free(profile);
    }
}

/* Gives frames lines, and runs the stacks of other runs as their kernel's and waker's. */
static void enrich(struct profile *profile, uint64_t *seed)
{
    profile->traits |= HAS_KERNEL | HAS_WAKERS;
    for (frame_id id = 1; id < profile->frame_count; id++) {
        profile->frames[id].file = profile_intern(profile, "a.c");
        profile->frames[id].line = id - 1;
    }
    for (struct thread *thread = profile->threads; thread < profile->threads + THREADS; thread++) {
        for (struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
            run->activity.kernel = random_below(seed, (uint32_t)profile->stack_count);
            run->activity.waker = random_below(seed, (uint32_t)profile->stack_count);
            run->activity.syscall = random_below(seed, 2) ? profile_intern(profile, "read") : 0;
        }
    }
}

/* The caller frees the text. */
static char *list_runs(const struct profile *source, const struct view_options *options)
{
    struct view view;
    struct error error;
    struct buffer out = {0};
    assert_true(view_open(&view, source, NULL, options, &error));
    const struct profile *profile = view.profile;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
            buffer_printf(&out, "\n%s %g", profile_text(profile, thread->name), run->weight);
            for (stack_id at = run->activity.stack; at; at = profile->stacks[at].parent) {
                string_id name = profile->frames[profile->stacks[at].frame].name;
                buffer_printf(&out, ";%s", profile_text(profile, name));
            }
        }
    }
    view_close(&view);
    return buffer_take(&out);
}

static void whole_tables_change_nothing_that_is_shown(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 64; round++) {
        struct profile *profile = random_profile(&seed);
        enrich(profile, &seed);
        struct view_options options = {.lines = round & 1,
                                       .kernel = round & 2,
                                       .wakers = round & 4,
                                       .group = round & 8,
                                       .off_cpu = round & 16,
                                       .focus = round & 32 ? "^a" : NULL};
        char *picked = list_runs(profile, &options);
        options.whole_tables = true;
        char *whole = list_runs(profile, &options);
        assert_string_equal(whole, picked);
        free(whole);
        free(picked);
        profile_free(profile);
    }
}

static bool is_wanted(void *context, string_id name)
{
    return name == *(string_id *)context;
}

static void search_finds_each_match_in_order(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct profile *profile = random_profile(&seed);
        string_id wanted = profile_intern(profile, "c");
        struct lazy_tree *tree = lazy_tree_new(profile, NULL, ranks, round % 2);
        int direction = round % 4 < 2 ? +1 : -1;
        node_id found[1000];
        size_t count = 0, seen = 0;
        for (node_id id;
             (id = browse_find(tree, direction, is_wanted, &wanted)) && (!count || id != found[0]);)
            tree->cursor = found[count++] = id;
        browse_open_all(tree, true);
        for (node_id id = browse_end(tree, -direction); id; id = browse_step(tree, id, direction))
            if (tree->nodes[id].name == wanted)
                assert_true(seen < count && found[seen++] == id);
        assert_int_equal(seen, count);
        lazy_tree_free(tree);
        profile_free(profile);
    }
}

static void the_cursor_is_always_in_sight(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        struct profile *profile = random_profile(&seed);
        struct lazy_tree *tree = lazy_tree_new(profile, NULL, ranks, round % 2);
        struct tree_rows rows = {0};
        int height = 1 + (int)random_below(&seed, 25);
        for (int i = 0; i < 300; i++) {
            tree_rows_act(&rows, tree, random_below(&seed, ACTION_SORT), height);
            tree_rows_lay_out(&rows, tree, height);
            assert_in_range(tree->cursor_row, 0, rows.gap - 1);
            assert_int_equal(rows.nodes[tree->cursor_row], tree->cursor);
        }
        free(rows.nodes);
        lazy_tree_free(tree);
        profile_free(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_call_tree),
        cmocka_unit_test(whole_tables_change_nothing_that_is_shown),
        cmocka_unit_test(search_finds_each_match_in_order),
        cmocka_unit_test(the_cursor_is_always_in_sight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
