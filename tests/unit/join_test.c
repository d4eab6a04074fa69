#include "parts.h"

#include "format_fixtures.h"
#include "profile/copy.h"
#include "profile/merge.h"
#include "profile/packed.h"
#include "profile/part_set.h"
#include "profile/weight.h"

enum {
    SEEDS = 100
};

struct parts {
    struct profile *items[2 * ROUNDS];
    size_t count;
};

/* Each reaches up to `overlap` rounds into its neighbours. They are shuffled. */
static struct parts cut(const struct world *world, uint32_t overlap)
{
    struct parts parts = {0};
    uint64_t seed = world->seed;
    for (int from = 0, to; from < ROUNDS; from = to) {
        to = from + 1 + (int)random_below(&seed, 30);
        int first = from - (int)random_below(&seed, overlap + 1);
        int last = to + (int)random_below(&seed, overlap + 1);
        size_t place = random_below(&seed, (uint32_t)parts.count + 1);
        parts.items[parts.count++] = parts.items[place];
        parts.items[place] = make_part(world, MAX(first, 0), MIN(last, ROUNDS));
    }
    return parts;
}

/* Frees the parts. */
static struct profile *join_all(struct profile *const *parts, size_t count)
{
    struct profile *joined = profile_join(parts, count);
    for (size_t i = 0; i < count; i++)
        profile_free(parts[i]);
    return joined;
}

static struct profile *join_two(struct profile *a, struct profile *b)
{
    return join_all((struct profile *[]){a, b}, 2);
}

/* Frees the profile. */
static struct profile *saved_as(const char *format, struct profile *profile)
{
    struct error error;
    struct buffer file = written_as(format, profile);
    profile_free(profile);
    profile = format_load_bytes((struct bytes){file.data, file.length}, format, &error);
    if (!profile)
        fail_msg("%s", error.cause);
    buffer_free(&file);
    return profile;
}

static void shuffled_parts_join_to_the_whole(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world world = make_world(seed);
        struct parts parts = cut(&world, 0);
        assert_same(join_all(parts.items, parts.count), make_part(&world, 0, ROUNDS), true);
    }
}

static void common_time_counts_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world world = make_world(seed);
        struct parts parts = cut(&world, 40);
        parts.items[parts.count++] = profile_rewrite(parts.items[0], NULL, NULL);
        assert_same(join_all(parts.items, parts.count), make_part(&world, 0, ROUNDS), false);
    }
}

static void saved_joins_with_gaps_complete_each_other(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world world = make_world(seed);
        struct parts parts = cut(&world, 0);
        size_t half = parts.count / 2;
        struct profile *one = saved_as("json", join_all(parts.items, half));
        struct profile *other =
            saved_as("gdbpmp", join_all(parts.items + half, parts.count - half));
        struct profile *joined = join_two(one, other), *whole = make_part(&world, 0, ROUNDS);
        joined->meta.load = whole->meta.load; /* which a join with long gaps drops */
        assert_same(joined, whole, true);
    }
}

static const struct world steady = {.lives = {{10, 0, INT32_MAX, INT32_MAX}}};

static void a_gap_has_one_note_and_leaves_the_interval_true(void **state)
{
    (void)state;
    struct profile *joined = join_two(make_part(&steady, 10, 20), make_part(&steady, 50, 60));
    joined = join_two(joined, make_part(&steady, 100, 110));
    assert_int_equal(joined->meta.duration, 100 * ROUND);
    assert_int_equal(joined->meta.rounds, 30);
    assert_float_equal(weight_interval(joined), ROUND, 0.01);
    assert_float_equal(profile_weight(joined), 60, 0);
    assert_int_equal(joined->process_count, 2);
    assert_int_equal(joined->processes[1].start + joined->processes[1].end, 0);
    assert_int_equal(joined->meta.load.cpus, 0);
    assert_int_equal(joined->note_count, 1);
    assert_non_null(strstr(profile_text(joined, joined->notes[0].text), "3.50 s of the 5.00 s"));
    assert_non_null(strstr(profile_text(joined, joined->notes[0].text), "2 gaps"));

    struct error error;
    struct profile *merged = profile_merge((struct profile *[]){joined, joined}, 2, &error);
    assert_int_equal(merged->meta.recording, 0);
    assert_int_equal(merged->gap_count, 2);
    assert_memory_equal(merged->gaps, joined->gaps, 2 * sizeof *joined->gaps);
    assert_float_equal(weight_interval(merged), ROUND, 0.01);
    profile_free(merged);
    profile_free(joined);
}

static void a_pid_that_changes_hands_in_a_gap_is_two_processes(void **state)
{
    (void)state;
    const struct world world = {.lives = {{10, 0, 30, 99}, {10, 35, 99, 99}}};
    struct profile *joined = join_two(make_part(&world, 0, 20), make_part(&world, 50, 60));
    assert_int_equal(joined->process_count, 3);
    assert_int_equal(joined->processes[1].end, 20 * ROUND);
    assert_int_equal(joined->processes[2].start, 50 * ROUND);
    assert_int_equal(joined->threads[2].process, 2);
    profile_free(joined);
}

static void parts_without_threads_are_saved_and_joined(void **state)
{
    (void)state;
    const struct world world = {.lives = {{10, 0, 10, 99}, {11, 40, 99, 99}}};
    struct profile *parts[] = {
        make_part(&world, 0, 10), saved_as("json", make_part(&world, 10, 20)),
        saved_as("gdbpmp", make_part(&world, 20, 40)), make_part(&world, 40, 50)};
    assert_true(profile_is_part(parts[2]));
    struct profile *joined = join_all(parts, COUNT_OF(parts));
    assert_float_equal(weight_interval(joined), ROUND, 0.01);
    assert_same(joined, make_part(&world, 0, 50), true);
}

static void notes_do_not_pile_up_and_unfinished_naming_stays(void **state)
{
    (void)state;
    struct profile *joined = NULL;
    for (int i = 0; i < 50; i++) {
        struct profile *part = make_part(&steady, i, i + 1);
        profile_note(part, "lib1.so has no symbols");
        profile_note(part, "lib2.so has no symbols");
        profile_note(part, "%d samples were lost", i);
        part->traits |= i == 7 ? NAMING_UNFINISHED : 0;
        joined = joined ? join_two(joined, part) : part;
    }
    assert_true(joined->traits & NAMING_UNFINISHED);
    assert_int_equal(joined->note_count, 3);
    assert_string_equal(profile_text(joined, joined->notes[1].text), "lib2.so has no symbols");
    assert_string_equal(profile_text(joined, joined->notes[2].text),
                        "49 samples were lost (in one part; others have the like)");
    profile_free(joined);
}

static void a_step_of_the_clock_is_noted_and_moves_no_run(void **state)
{
    (void)state;
    struct profile *later = make_part(&steady, 10, 20);
    later->meta.started -= 5000000;
    struct profile *joined = join_two(make_part(&steady, 0, 10), later);
    assert_int_equal(joined->note_count--, 1);
    assert_non_null(strstr(profile_text(joined, joined->notes[0].text), "the clock was set"));
    assert_same(joined, make_part(&steady, 0, 20), true);
}

static uint64_t recording_after(int from, struct view_options options)
{
    struct profile *part = make_part(&steady, from, from + 40);
    struct view view;
    struct error error;
    assert_true(view_open(&view, part, NULL, &options, &error));
    uint64_t recording = profile_is_part(view.profile) ? view.profile->meta.recording : 0;
    view_close(&view);
    profile_free(part);
    return recording;
}

static void only_parts_of_the_same_view_can_be_joined(void **state)
{
    (void)state;
    const struct view_options keeping[] = {{.invert = true},       {.threads.match = "db"},
                                           {.threads.match = "."}, {.threads.exclude = "db"},
                                           {.focus = "read"},      {.ignore = "read"},
                                           {.on_cpu = true},       {.short_names = true}};
    for (size_t i = 0; i < COUNT_OF(keeping); i++) {
        assert_int_not_equal(recording_after(0, keeping[i]), 0);
        for (size_t k = 0; k < COUNT_OF(keeping); k++)
            assert_int_equal(recording_after(0, keeping[i]) == recording_after(40, keeping[k]),
                             i == k);
    }
    const struct view_options breaking[] = {
        {.group = true}, {.hide_idle = true}, {.from = 1}, {.to = 1}};
    for (size_t i = 0; i < COUNT_OF(breaking); i++)
        assert_int_equal(recording_after(0, breaking[i]), 0);
}

static void too_many_runs_leave_whole_totals(void **state)
{
    (void)state;
    struct joiner *joiner = joiner_new(0, 50);
    for (int i = 0; i < ROUNDS; i += 10) {
        struct profile *part = make_part(&steady, i, i + 10);
        joiner_add(joiner, part);
        profile_free(part);
    }
    struct profile *joined = joiner_finish(joiner);
    assert_false(joined->traits & HAS_TIMES || joined->meta.recording);
    assert_int_equal(profile_run_count(joined), 6);
    assert_float_equal(profile_weight(joined), 2 * ROUNDS, 0);
    assert_int_equal(joined->note_count, 1);
    profile_free(joined);
}

static void a_range_of_a_huge_set_keeps_its_times(void **state)
{
    (void)state;
    enum {
        MINUTE = 60000000 / ROUND
    };
    struct part_set set = {0};
    for (int i = 10; i--;) {
        struct profile *part = make_part(&steady, i * MINUTE, (i + 1) * MINUTE);
        part_set_add(&set, part);
        profile_free(part);
    }
    assert_false(part_set_narrow(&set, 310, 320));
    set.run_count = SIZE_MAX;
    assert_true(part_set_narrow(&set, 310, 320));
    struct profile *joined = part_set_join(&set);
    assert_int_equal(joined->meta.offset, 0);
    assert_int_equal(joined->meta.duration, 600000000);
    assert_int_equal(joined->threads[0].runs[0].start, 240000000);
    assert_int_equal(joined->meta.rounds, 3 * MINUTE);
    assert_float_equal(weight_interval(joined), ROUND, 0.01);
    profile_free(joined);
}

static void assert_interns_as_before(struct profile *profile)
{
    for (string_id id = 1; id < profile->strings.count; id++)
        assert_int_equal(profile_intern(profile, profile_text(profile, id)), id);
    for (process_index id = 1; id < profile->process_count; id++)
        assert_int_equal(profile_process(profile, &profile->processes[id]), id);
    for (module_id id = 1; id < profile->module_count; id++)
        assert_int_equal(profile_module(profile, &profile->modules[id]), id);
    for (frame_id id = 1; id < profile->frame_count; id++)
        assert_int_equal(profile_frame(profile, &profile->frames[id]), id);
    for (stack_id id = 1; id < profile->stack_count; id++)
        assert_int_equal(
            profile_stack(profile, profile->stacks[id].parent, profile->stacks[id].frame), id);
    size_t runs = profile_run_count(profile);
    struct run run = profile->threads[0].runs[0];
    run.start = INT64_MAX / 2;
    profile_add_run(profile, 0, &run);
    assert_int_equal(profile_run_count(profile), runs + !!(profile->traits & HAS_TIMES));
}

static void an_unpacked_profile_is_the_same_and_can_grow(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *profile = random_profile(seed, NAMES_HOSTILE);
        struct buffer before = written_as("json", profile);
        struct compressed_profile compressed = profile_compress(profile);
        profile_free(profile);
        profile = profile_decompress(&compressed);
        struct buffer after = written_as("json", profile);
        assert_string_equal(after.data, before.data);
        assert_interns_as_before(profile);
        profile_free(profile);
        free(compressed.bytes);
        buffer_free(&before);
        buffer_free(&after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_parts_join_to_the_whole),
        cmocka_unit_test(common_time_counts_once),
        cmocka_unit_test(saved_joins_with_gaps_complete_each_other),
        cmocka_unit_test(a_gap_has_one_note_and_leaves_the_interval_true),
        cmocka_unit_test(a_pid_that_changes_hands_in_a_gap_is_two_processes),
        cmocka_unit_test(parts_without_threads_are_saved_and_joined),
        cmocka_unit_test(notes_do_not_pile_up_and_unfinished_naming_stays),
        cmocka_unit_test(a_step_of_the_clock_is_noted_and_moves_no_run),
        cmocka_unit_test(only_parts_of_the_same_view_can_be_joined),
        cmocka_unit_test(too_many_runs_leave_whole_totals),
        cmocka_unit_test(a_range_of_a_huge_set_keeps_its_times),
        cmocka_unit_test(an_unpacked_profile_is_the_same_and_can_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
