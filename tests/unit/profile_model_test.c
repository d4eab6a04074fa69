#include "base/random.h"
#include "profile/calltree.h"
#include "profile/copy.h"
#include "sketch.h"

static void interns_equal_things_once(void **state)
{
    (void)state;
    struct profile *profile = profile_new(0);
    assert_int_equal(profile_intern(profile, ""), 0);
    assert_int_equal(profile_intern(profile, NULL), 0);
    const char *first = profile_text(profile, profile_intern(profile, "first"));
    for (int round = 0; round < 2; round++) {
        for (unsigned i = 0; i < 20000; i++) {
            char *name = must_format("function_%u", i);
            assert_int_equal(profile_named_frame(profile, name), i + 1);
            free(name);
        }
    }
    assert_string_equal(first, "first");

    struct frame frame = profile->frames[1];
    frame.line = 7;
    assert_int_not_equal(profile_frame(profile, &frame), 1);
    stack_id stack = sketch_stack(profile, "a;b");
    assert_int_equal(sketch_stack(profile, "a;b"), stack);
    assert_int_not_equal(sketch_stack(profile, "b;a"), stack);

    module_id module = profile_module(profile, &(struct module){.path = 1, .start = 10});
    assert_int_equal(profile_module(profile, &(struct module){.path = 1, .start = 20}), module);
    assert_int_equal(profile->modules[module].start, 10);
    assert_int_not_equal(profile_module(profile, &(struct module){.path = 1, .build_id = 2}),
                         module);
    profile_free(profile);
}

static void keeps_one_run_for_each_change(void **state)
{
    (void)state;
    struct profile *profile = profile_new(RECORDED);
    sketch_thread(profile, "t");
    sketch_run(profile, "a", STATE_SLEEPING, 1);
    sketch_run(profile, "a", STATE_SLEEPING, 2);
    sketch_run(profile, "b", STATE_SLEEPING, 0);
    sketch_run(profile, "a", STATE_RUNNING, 1);
    sketch_run(profile, "a", STATE_SLEEPING, 4);
    struct run after_gap = profile->threads[0].runs[2];
    after_gap.start += after_gap.duration + 1;
    profile_add_run(profile, 0, &after_gap);
    sketch_thread(profile, "u");
    sketch_run(profile, "a", STATE_SLEEPING, 5);
    assert_sketch(profile, "t: a 3, a 1, a 4, a 4 | u: a 5");

    profile_forget_times(profile);
    assert_false(profile->traits & HAS_TIMES);
    assert_sketch(profile, "t: a 11, a 1 | u: a 5");
    assert_near(profile_weight(profile), 17);
    profile_free(profile);
}

static void copies_all_that_is_used(void **state)
{
    (void)state;
    struct profile *from = profile_new(RECORDED | HAS_KERNEL);
    sketch_stack(from, "never;used");
    from->unit = UNIT_MICROSECONDS;
    from->meta.host = profile_intern(from, "box");
    profile_note(from, "100%% lost");
    profile_note(from, "100%% lost");
    struct frame frame = {
        .name = profile_intern(from, "f"),
        .file = profile_intern(from, "f.c"),
        .module = profile_module(from, &(struct module){.path = profile_intern(from, "/lib")}),
    };
    sketch_thread(from, "t");
    from->threads[0].number = 9;
    struct activity activity = {
        .stack = profile_stack(from, 0, profile_frame(from, &frame)),
        .kernel = sketch_stack(from, "schedule"),
        .syscall = profile_intern(from, "read"),
    };
    sketch_activity(from, activity, 2);

    struct profile *to = profile_rewrite(from, NULL, NULL);
    profile_free(from);
    assert_sketch(to, "t: f 2");
    assert_int_equal(to->stack_count, 3);
    assert_int_equal(to->unit, UNIT_MICROSECONDS);
    assert_int_equal(to->threads[0].number, 9);
    assert_string_equal(profile_text(to, to->meta.host), "box");
    assert_int_equal(to->note_count, 1);
    assert_string_equal(profile_text(to, to->notes[0].text), "100% lost");
    activity = to->threads[0].runs[0].activity;
    frame = to->frames[to->stacks[activity.stack].frame];
    assert_string_equal(profile_text(to, frame.file), "f.c");
    assert_string_equal(profile_text(to, to->modules[frame.module].path), "/lib");
    assert_string_equal(profile_text(to, activity.syscall), "read");
    assert_int_equal(activity.kernel, sketch_stack(to, "schedule"));
    profile_free(to);
}

static stack_id drop_x_double_y(struct profile_copy *copy, stack_id parent, frame_id frame)
{
    char name = *profile_text(copy->from, copy->from->frames[frame].name);
    for (int times = name == 'x' ? 0 : name == 'y' ? 2 : 1; times; times--)
        parent = profile_stack(copy->to, parent, copy_frame(copy, frame));
    return parent;
}

static void rewrites_frames_on_the_way(void **state)
{
    (void)state;
    struct profile *from = profile_new(HAS_THREADS);
    sketch_thread(from, "t");
    sketch_samples(from, "a;x;y", 1);
    sketch_samples(from, "a;y", 2);
    sketch_samples(from, "x", 4);
    struct profile *to = profile_rewrite(from, drop_x_double_y, NULL);
    assert_sketch(to, "t: a;y;y 3,  4");
    profile_free(from);
    profile_free(to);
}

static void assert_walk(const struct calltree *tree, const char *expected)
{
    struct buffer text = {0};
    size_t depth = 0;
    for (node_id id = 0; (id = calltree_next(tree, id, true, &depth));)
        buffer_printf(&text, "%zu%s=%g/%g ", depth,
                      profile_text(tree->profile, tree->nodes[id].name), tree->nodes[id].self,
                      tree->nodes[id].total);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void builds_and_sorts_trees(void **state)
{
    (void)state;
    struct profile *profile = profile_new(HAS_THREADS);
    sketch_thread(profile, "t");
    sketch_samples(profile, "m;b", 1);
    sketch_samples(profile, "m;a;b", 1);
    sketch_samples(profile, "m;c", 3);
    sketch_samples(profile, "", 2);
    struct calltree tree;
    calltree_init(&tree, profile, false);
    calltree_add_thread(&tree, &profile->threads[0]);
    calltree_finish(&tree);
    assert_near(tree.nodes[0].self, 2);
    assert_near(tree.nodes[0].total, 7);
    assert_walk(&tree, "1m=0/5 2b=1/1 2a=0/1 3b=1/1 2c=3/3 ");
    calltree_sort(&tree);
    assert_walk(&tree, "1m=0/5 2c=3/3 2b=1/1 2a=0/1 3b=1/1 ");
    calltree_sort_by_key(&tree, (const double[6]){0});
    assert_walk(&tree, "1m=0/5 2a=0/1 3b=1/1 2b=1/1 2c=3/3 ");
    calltree_sort_by_key(&tree, (const double[]){0, 0, 9, 1, 0, 1});
    assert_walk(&tree, "1m=0/5 2b=1/1 2a=0/1 3b=1/1 2c=3/3 ");
    calltree_free(&tree);

    calltree_init(&tree, profile, true);
    calltree_add_thread(&tree, &profile->threads[0]);
    calltree_finish(&tree);
    assert_walk(&tree, "1b=0/2 2m=1/1 2a=0/1 3m=1/1 1c=0/3 2m=3/3 ");
    calltree_free(&tree);
    profile_free(profile);
}

/* Frames that differ only in their line are one node. */
static void any_order_of_stacks_gives_the_right_paths(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct profile *profile = profile_new(0);
    string_id names[] = {profile_intern(profile, "a"), profile_intern(profile, "b")};
    for (int i = 0; i < 3000; i++) {
        struct frame frame = {names[random_below(&seed, 2)], .line = random_below(&seed, 2)};
        profile_stack(profile, random_below(&seed, (uint32_t)profile->stack_count),
                      profile_frame(profile, &frame));
    }
    struct calltree tree;
    calltree_init(&tree, profile, false);
    for (int i = 0; i < 3000; i++) {
        stack_id stack = random_below(&seed, (uint32_t)profile->stack_count);
        node_id node = calltree_add_stack(&tree, stack, 1);
        for (; stack; stack = profile->stacks[stack].parent, node = tree.nodes[node].parent)
            assert_int_equal(tree.nodes[node].name,
                             profile->frames[profile->stacks[stack].frame].name);
        assert_int_equal(node, 0);
    }
    calltree_finish(&tree);
    assert_near(tree.nodes[0].total, 3000);
    for (size_t i = 1; i < tree.count; i++)
        if (tree.nodes[i].next_sibling)
            assert_int_not_equal(tree.nodes[i].name, tree.nodes[tree.nodes[i].next_sibling].name);
    calltree_free(&tree);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interns_equal_things_once),
        cmocka_unit_test(keeps_one_run_for_each_change),
        cmocka_unit_test(copies_all_that_is_used),
        cmocka_unit_test(rewrites_frames_on_the_way),
        cmocka_unit_test(builds_and_sorts_trees),
        cmocka_unit_test(any_order_of_stacks_gives_the_right_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
