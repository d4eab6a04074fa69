/* A profile that is past one of the reader's limits is saved so that it opens again. */
#include "format/io/limits.h"
#include "format_fixtures.h"

static struct profile *new_profile(uint32_t traits)
{
    struct profile *profile = profile_new(HAS_THREADS | traits);
    sketch_thread(profile, "main");
    return profile;
}

static stack_id push_numbered(struct profile *profile, stack_id parent, const char *name,
                              uint64_t number)
{
    struct frame frame = {.name = profile_intern(profile, name), .line = (uint32_t)number};
    return profile_stack(profile, parent, profile_frame(profile, &frame));
}

static void add_stack(struct profile *profile, stack_id stack, double weight)
{
    sketch_activity(profile, (struct activity){.stack = stack}, weight);
}

/* Frees the profile. `note` is part of the last note of the result; NULL if it must have none. */
static struct profile *reopened(struct profile *profile, const char *format, const char *note)
{
    double weight = profile_weight(profile);
    struct buffer file = written_as(format, profile);
    profile_free(profile);
    struct profile *back = loaded_from(file.data, file.length);
    buffer_free(&file);
    assert_true(profile_weight(back) == weight);
    assert_int_equal(back->note_count > 0, note != NULL);
    if (note)
        assert_contains(profile_text(back, back->notes[back->note_count - 1].text), note);
    return back;
}

static const char *leaf_name(const struct profile *profile, size_t run)
{
    stack_id stack = profile->threads->runs[run].activity.stack;
    return profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
}

static char *repeated(char byte, size_t length)
{
    return memset(must_calloc(length + 1, 1), byte, length);
}

static void a_deep_stack_loses_its_middle(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_TIMES);
    stack_id stack = sketch_stack(profile, "main");
    for (int i = 0; i < LIMIT_DEPTH; i++)
        stack = push_numbered(profile, stack, i + 1 < LIMIT_DEPTH ? "recurse" : "leaf", 0);
    add_stack(profile, stack, 3);
    profile = reopened(profile, "gdbpmp", "middle");
    assert_int_equal(profile->stack_count, LIMIT_DEPTH + 1);
    assert_string_equal(leaf_name(profile, 0), "leaf");
    assert_true(profile->traits & HAS_TIMES);
    profile_free(profile);
}

static void a_long_name_is_cut(void **state)
{
    (void)state;
    struct profile *profile = new_profile(0);
    char *name = repeated('x', LIMIT_NAME_BYTES + 1);
    sketch_samples(profile, "main", 1);
    profile->meta.command = profile_intern(profile, name);
    profile = reopened(profile, "json", "names");
    assert_int_equal(strlen(profile_text(profile, profile->meta.command)), LIMIT_NAME_BYTES);
    profile_free(profile);
    free(name);
}

/* The pickle holds each of its bytes as four, and gzip packs the copies 1,000 to 1. */
static void a_long_and_repeated_name_loses_nothing(void **state)
{
    (void)state;
    struct profile *profile = new_profile(0);
    char *name = repeated('\x7f', LIMIT_NAME_BYTES);
    for (uint64_t i = 0; i < 90; i++)
        add_stack(profile, push_numbered(profile, 0, name, i), 1);
    struct buffer file = {0};
    FILE *out = open_memstream(&file.data, &file.length);
    json_write_gzipped(out, &(struct view){.profile = profile});
    fclose(out);
    profile_free(loaded_from(file.data, file.length));
    profile_free(profile);

    profile = new_profile(0);
    add_stack(profile, push_numbered(profile, 0, name, 0), 1);
    profile = reopened(profile, "gdbpmp", NULL);
    assert_string_equal(leaf_name(profile, 0), name);
    profile_free(profile);
    buffer_free(&file);
    free(name);
}

static void unused_entries_go_without_a_note(void **state)
{
    (void)state;
    struct profile *profile = new_profile(0);
    sketch_samples(profile, "main", 1);
    for (stack_id stack = 0; stack < LIMIT_DEPTH + 9;)
        stack = push_numbered(profile, stack, "unused", 0);
    profile = reopened(profile, "json", NULL);
    assert_sketch(profile, "main: main 1");
    profile_free(profile);
}

static void late_notes_are_counted(void **state)
{
    (void)state;
    struct profile *profile = new_profile(0);
    sketch_samples(profile, "main", 1);
    for (int i = 0; i <= LIMIT_NOTES; i++)
        profile_note(profile, "input %d", i);
    profile_free(reopened(profile, "json", "notes"));
}

static void impossible_times_are_dropped(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_TIMES);
    sketch_samples(profile, "main", 1);
    profile->meta.duration = profile->threads->runs->start = INT64_C(1) << 60;
    profile_free(reopened(profile, "json", "times"));
}

static void short_threads_are_merged_by_name(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_TIMES);
    stack_id stack = sketch_stack(profile, "main");
    add_stack(profile, stack, 1);
    for (int i = 1; i <= LIMIT_THREADS; i++) {
        sketch_thread(profile, "worker");
        add_stack(profile, stack, i == LIMIT_THREADS ? 5 : 1);
    }
    profile->threads->members = 2 * LIMIT_THREADS;
    profile = reopened(profile, "json", "threads");
    assert_in_range(profile->thread_count, LIMIT_THREADS * 99 / 100, LIMIT_THREADS);
    assert_true(profile->traits & HAS_TIMES);
    uint64_t members = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        members += profile->threads[i].members;
    assert_int_equal(members, 3 * LIMIT_THREADS);
    const struct thread *longest = &profile->threads[profile->thread_count - 1];
    assert_true(longest->members == 1 && thread_weight(longest) == 5);
    profile_free(profile);
}

static void times_go_before_totals(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_TIMES);
    stack_id stacks[] = {sketch_stack(profile, "a"), sketch_stack(profile, "b")};
    for (size_t i = 0; i < 2 * (LIMIT_PROFILE_BYTES / sizeof(struct run) / 2 + 1); i++)
        add_stack(profile, stacks[i % 2], 1);
    profile = reopened(profile, "gdbpmp", "times");
    assert_int_equal(profile->threads->run_count, 2);
    assert_true(profile->threads->runs[0].weight == profile->threads->runs[1].weight);
    profile_free(profile);
}

/* Stacks that differ only by the address of their outermost frame, or by its line. */
static struct profile *too_many_nodes(bool by_address)
{
    struct profile *profile = new_profile(HAS_TIMES);
    frame_id callee = profile_named_frame(profile, "callee");
    for (uint32_t i = 1; profile->stack_count <= LIMIT_NODES; i++) {
        struct frame root = {.name = profile_intern(profile, "root"),
                             .address = by_address ? i : 0,
                             .line = by_address ? 0 : i};
        stack_id stack = profile_stack(profile, 0, profile_frame(profile, &root));
        for (int depth = 0; depth < 1000; depth++)
            stack = profile_stack(profile, stack, callee);
        add_stack(profile, stack, profile->stack_count > LIMIT_NODES ? 2 : 1);
    }
    return profile;
}

static void addresses_go_before_stacks(void **state)
{
    (void)state;
    struct profile *profile = reopened(too_many_nodes(true), "json", "addresses");
    assert_int_equal(profile->stack_count, 1002);
    profile_free(profile);
}

static void the_rarest_stacks_are_cut(void **state)
{
    (void)state;
    struct profile *profile = reopened(too_many_nodes(false), "json", "rarest");
    size_t last = profile->threads->run_count - 1;
    assert_true(profile->stack_count > LIMIT_NODES / 2 && profile->traits & HAS_TIMES);
    assert_string_equal(leaf_name(profile, last), "callee");
    assert_string_equal(leaf_name(profile, last - 1), "[frames omitted]");
    profile_free(profile);
}

static void peers_go_before_stacks(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_TIMES | HAS_WAITS);
    stack_id stack = sketch_stack(profile, "main;wait");
    for (int32_t pid = 1; pid <= LIMIT_NAMES; pid++) {
        char name[16];
        snprintf(name, sizeof name, "%d", pid);
        struct wait wait = {
            .kind = WAIT_CHILD, .peer = pid, .peer_name = profile_intern(profile, name)};
        sketch_activity(profile, (struct activity){.stack = stack, .wait = wait}, 1);
    }
    profile = reopened(profile, "json", "peers");
    assert_int_equal(profile->threads->run_count, 1);
    assert_int_equal(profile->threads->runs[0].activity.wait.kind, WAIT_CHILD);
    assert_string_equal(leaf_name(profile, 0), "wait");
    profile_free(profile);
}

static void a_wait_keeps_its_kind_without_its_object(void **state)
{
    (void)state;
    struct profile *profile = new_profile(HAS_WAITS);
    char *path = repeated('p', LIMIT_NAME_BYTES);
    for (size_t i = 0; i <= LIMIT_PROFILE_BYTES / LIMIT_NAME_BYTES / 2; i++) {
        path[i] = 'q';
        struct frame object = {profile_intern(profile, path), .flags = FRAME_DATA};
        struct wait wait = {.kind = WAIT_FILE_READ, .object = profile_frame(profile, &object)};
        sketch_activity(profile, (struct activity){.wait = wait}, 1);
    }
    free(path);
    profile = reopened(profile, "json", "objects");
    const struct run *last = &profile->threads->runs[profile->threads->run_count - 1];
    assert_true(profile->threads->runs[0].activity.wait.object && !last->activity.wait.object);
    assert_int_equal(last->activity.wait.kind, WAIT_FILE_READ);
    profile_free(profile);
}

static void too_great_a_sum_is_not_written(void **state)
{
    (void)state;
    struct error error;
    struct profile *profile = new_profile(0);
    profile_add_run(profile, 0, &(struct run){.weight = 2 * LIMIT_WEIGHT});
    FILE *out = tmpfile();
    assert_false(
        format_write(format_named("json"), &(struct view){.profile = profile}, NULL, out, &error));
    assert_contains(error.cause, "sum of all counts");
    assert_int_equal(ftell(out), 0);
    fclose(out);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deep_stack_loses_its_middle),
        cmocka_unit_test(a_long_name_is_cut),
        cmocka_unit_test(a_long_and_repeated_name_loses_nothing),
        cmocka_unit_test(unused_entries_go_without_a_note),
        cmocka_unit_test(late_notes_are_counted),
        cmocka_unit_test(impossible_times_are_dropped),
        cmocka_unit_test(short_threads_are_merged_by_name),
        cmocka_unit_test(times_go_before_totals),
        cmocka_unit_test(addresses_go_before_stacks),
        cmocka_unit_test(the_rarest_stacks_are_cut),
        cmocka_unit_test(peers_go_before_stacks),
        cmocka_unit_test(a_wait_keeps_its_kind_without_its_object),
        cmocka_unit_test(too_great_a_sum_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
