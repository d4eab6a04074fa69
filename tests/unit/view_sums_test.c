/* What adds profiles up: the flat table, the diff and merging. */
#include "analysis/diff_functions.h"
#include "analysis/diff_tree.h"
#include "analysis/flat.h"
#include "profile/merge.h"
#include "profile/weight.h"
#include "sketch.h"

static void assert_rows(const struct flat_table *table, const struct profile *profile,
                        const char *expected)
{
    struct buffer text = {0};
    for (size_t i = 0; i < table->count; i++)
        buffer_printf(&text, "%s=%g/%g ", profile_text(profile, table->rows[i].name),
                      table->rows[i].self, table->rows[i].total);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void counts_recursion_once(void **state)
{
    (void)state;
    struct profile *profile = profile_new(0);
    sketch_thread(profile, "");
    sketch_samples(profile, "m;a;b;a;b;a", 1);
    sketch_samples(profile, "m;a;a;c", 2);
    sketch_samples(profile, "m;b", 4);
    profile_stack(profile, 0, profile_named_frame(profile, "unused"));
    struct calltree trees[2];
    calltree_init(&trees[0], profile, false);
    calltree_add_thread(&trees[0], &profile->threads[0]);
    calltree_finish(&trees[0]);
    calltree_unmerged(&trees[1], profile);

    for (struct calltree *tree = trees; tree < trees + COUNT_OF(trees); tree++) {
        struct flat_table table = {0}, callees = {0};
        flat_functions(&table, tree);
        assert_rows(&table, profile, "b=4/5 c=2/2 a=1/3 m=0/7 ");
        flat_sort(&table, profile, FLAT_BY_TOTAL);
        assert_rows(&table, profile, "m=0/7 b=4/5 a=1/3 c=2/2 ");
        flat_neighbours(&table, &callees, tree, profile_intern(profile, "a"));
        assert_rows(&table, profile, "m=0/3 a=0/2 b=1/1 ");
        assert_rows(&callees, profile, "c=2/2 a=0/2 b=0/1 ");
        flat_neighbours(&table, &callees, tree, profile_intern(profile, "m"));
        assert_rows(&table, profile, "");
        flat_free(&table);
        flat_free(&callees);
        calltree_free(tree);
    }
    profile_free(profile);
}

static void writes_weights(void **state)
{
    (void)state;
    assert_string_equal(weight_number(100).text, "100");
    assert_string_equal(weight_number(9.9999).text, "10");
    assert_string_equal(weight_number(0.00002).text, "2e-05");
    assert_string_equal(weight_number(1e300).text, "1e+300");
    assert_string_equal(weight_text(UNIT_SAMPLES, 1).text, "1 sample");
    assert_string_equal(weight_text(UNIT_EVENTS, 2.5).text, "2.5 events");
    assert_string_equal(weight_text(UNIT_MICROSECONDS, 12300).text, "12.3 ms");
}

static void add_worker(struct profile *profile, const char *name, double working, double waiting)
{
    sketch_thread(profile, name);
    sketch_run(profile, "run;work", STATE_RUNNING, working);
    sketch_run(profile, "run;wait", STATE_SLEEPING, waiting);
}

/* The change at the end of the path that the biggest changes lead down. */
static struct change first_leaf(struct diff *diff, size_t pool, const char *name, size_t depth)
{
    struct diff_tree tree;
    diff_tree_build(&tree, diff, pool, false);
    node_id node = 0;
    while (depth--)
        node = tree.tree.nodes[node].first_child;
    assert_string_equal(profile_text(diff->profile, tree.tree.nodes[node].name), name);
    struct change change = tree.changes[node];
    diff_tree_free(&tree);
    return change;
}

static void compares_pools_in_shares(void **state)
{
    (void)state;
    struct profile *base = profile_new(RECORDED), *now = profile_new(RECORDED);
    add_worker(base, "gone", 0, 100);
    add_worker(base, "io-1", 20, 80);
    add_worker(now, "io-7", 600, 400);
    add_worker(now, "io-8", 600, 400);
    /* In their order, these would be a single observation each. */
    profile_forget_times(base);
    profile_forget_times(now);

    /* A filter must not change what the shares are shares of. */
    for (int group = 0; group < 2; group++) {
        struct view view =
            sketch_view(now, base, (struct view_options){.on_cpu = true, .group = group});
        struct diff diff;
        diff_open(&diff, &view);
        view_close(&view);
        assert_int_equal(diff.pool_count, 1);
        assert_string_equal(profile_text(diff.profile, diff.pools[0].name), "io-*");
        assert_int_equal(diff.pools[0].now->members, 2);
        struct change change = first_leaf(&diff, 0, "work", 2);
        assert_near(change.base, 20);
        assert_near(change.delta, 40);
        assert_false(change.noise);
        assert_near(first_leaf(&diff, DIFF_MERGED, "work", 2).delta, 50);
        diff_close(&diff);
    }
    profile_free(base);
    profile_free(now);
}

static void pairs_lone_pools_whatever_their_names(void **state)
{
    (void)state;
    struct profile *base = profile_new(RECORDED), *now = profile_new(RECORDED);
    add_worker(base, "old", 20, 80);
    add_worker(now, "new", 10, 80);
    sketch_run(now, "run;work;more", STATE_RUNNING, 10);
    struct view view = sketch_view(now, base, (struct view_options){0});
    struct diff diff;
    diff_open(&diff, &view);
    assert_int_equal(diff.pool_count, 1);
    assert_near(first_leaf(&diff, 0, "more", 3).delta, 10);

    size_t count = 0;
    struct diff_row *rows = diff_functions(&diff, 0, &count);
    assert_int_equal(count, 4);
    assert_string_equal(profile_text(diff.profile, rows[1].name), "work");
    assert_near(rows[1].self.delta, -10);
    assert_near(rows[1].total.delta, 0);
    free(rows);
    diff_close(&diff);
    view_close(&view);
    profile_free(base);
    profile_free(now);
}

static void merges_profiles(void **state)
{
    (void)state;
    struct profile *inputs[] = {profile_new(RECORDED), profile_new(RECORDED), profile_new(0)};
    for (int i = 0; i < 2; i++) {
        add_worker(inputs[i], "osd", 1 + i, 9 - i);
        inputs[i]->meta = (struct metadata){
            .process = profile_intern(inputs[i], "osd"),
            .pid = 1 + i,
            .started = 5000000 - i * 2000000,
            .duration = 10000000,
            .rounds = 10,
        };
    }
    sketch_thread(inputs[2], "");
    sketch_samples(inputs[2], "f", 1);

    struct error error;
    struct profile *merged = profile_merge(inputs, 2, &error);
    assert_sketch(merged, "osd: run;work 1, run;wait 9 | osd: run;work 2, run;wait 8");
    assert_int_equal(merged->traits, RECORDED);
    assert_int_equal(merged->threads[1].number, 2);
    assert_int_equal(merged->threads[0].runs[0].start, 2000000);
    assert_int_equal(merged->meta.duration, 12000000);
    assert_int_equal(merged->meta.rounds, 12);
    assert_int_equal(merged->meta.pid, 0);
    assert_string_equal(profile_text(merged, merged->meta.process), "osd");
    profile_free(merged);

    merged = profile_merge(inputs + 1, 2, &error);
    assert_int_equal(merged->traits, HAS_THREADS);
    assert_sketch(merged, "osd: run;work 2, run;wait 8 | input 2: f 1");
    assert_int_equal(merged->threads[0].runs[0].activity.state, STATE_UNKNOWN);
    profile_free(merged);

    merged = profile_merge((struct profile *[]){inputs[2], inputs[2]}, 2, &error);
    assert_sketch(merged, ": f 2");
    profile_free(merged);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        profile_free(inputs[i]);
}

static void converts_units_only_where_they_are_known(void **state)
{
    (void)state;
    struct profile *inputs[] = {profile_new(RECORDED), profile_new(RECORDED)};
    add_worker(inputs[0], "sampled", 2, 0);
    add_worker(inputs[1], "traced", 5, 0);
    inputs[1]->unit = UNIT_MICROSECONDS;
    struct error error;
    assert_null(profile_merge(inputs, 2, &error));
    assert_contains(error.cause, "input 2 counts microseconds and input 1 samples");

    inputs[0]->meta = (struct metadata){.duration = 200, .rounds = 2};
    struct profile *merged = profile_merge(inputs, 2, &error);
    assert_int_equal(merged->unit, UNIT_MICROSECONDS);
    assert_sketch(merged, "sampled: run;work 200 | traced: run;work 5");
    profile_free(merged);

    inputs[0]->traits |= ON_CPU_ONLY;
    assert_null(profile_merge(inputs, 2, &error));
    assert_contains(error.cause, "input 1 is of CPU time");
    profile_free(inputs[0]);
    profile_free(inputs[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_recursion_once),
        cmocka_unit_test(writes_weights),
        cmocka_unit_test(compares_pools_in_shares),
        cmocka_unit_test(pairs_lone_pools_whatever_their_names),
        cmocka_unit_test(merges_profiles),
        cmocka_unit_test(converts_units_only_where_they_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
