#include "report/report.h"

#include "sketch.h"

#include "report/waits.h"

typedef void reporter(FILE *out, const struct view *view, const struct report_options *options);

#define OPTIONS(...) ((struct report_options){__VA_ARGS__})

struct fixture {
    struct profile *profile, *base;
    char *text;
};

static int set_up(void **state)
{
    struct fixture *f = *state = must_calloc(1, sizeof *f);
    f->profile = profile_new(HAS_THREADS);
    sketch_thread(f->profile, "t");
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    profile_free(f->profile);
    profile_free(f->base);
    free(f->text);
    free(f);
    return 0;
}

/* The text is valid until the next call. */
static const char *render(struct fixture *f, reporter *report, struct report_options options)
{
    struct view view = sketch_view(f->profile, f->base, (struct view_options){0});
    size_t size = 0;
    free(f->text);
    FILE *out = open_memstream(&f->text, &size);
    report(out, &view, &options);
    assert_int_equal(fclose(out), 0);
    view_close(&view);
    return f->text;
}

static void prints_trees_as_gdbpmp_does(void **state)
{
    struct fixture *f = *state;
    sketch_samples(f->profile, "main;a;x", 4);
    sketch_samples(f->profile, "main;b;y", 4);
    sketch_samples(f->profile, "main;c;hidden", 1);
    sketch_samples(f->profile, "", 1);
    sketch_thread(f->profile, "left out");
    assert_string_equal(render(f, report_tree, OPTIONS(.threshold = 40)),
                        "\n\nThread: 1 (t) - 10 samples (1 sample without a stack)\n\n"
                        "+ 90.00% main\n"
                        " + 40.00% b\n"
                        " |+ 40.00% y\n"
                        " + 40.00% a\n"
                        " |+ 40.00% x\n"
                        " + 10.00% c\n"
                        "\nThread: 2 (left out) - 0 samples \n\n");
}

static void says_what_the_weights_are(void **state)
{
    struct fixture *f = *state;
    sketch_samples(f->profile, "f", 2500.5);
    assert_contains(render(f, report_tree, OPTIONS(0)), "(t) - 2500.5 samples \n");
    f->profile->unit = UNIT_MICROSECONDS;
    f->profile->traits = ON_CPU_ONLY;
    assert_contains(render(f, report_tree, OPTIONS(0)), "(all) - 2.5 ms (CPU time only)\n");
    assert_contains(render(f, report_flat, OPTIONS(0)), "2.5 ms, CPU time only\n");
}

static void no_width_loses_a_name(void **state)
{
    struct fixture *f = *state;
    const char *name = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    stack_id stack = 0;
    for (int i = 0; i < 30; i++)
        stack = profile_stack(f->profile, stack, profile_named_frame(f->profile, name));
    sketch_activity(f->profile, (struct activity){.stack = stack}, 1);
    for (size_t width = 1; width < 70; width++) {
        size_t letters = 0, starts = 0;
        for (const char *at = strchr(render(f, report_tree, OPTIONS(.width = width)), '+'); *at;
             at++)
            if (*at >= 'A' && *at <= 'Z')
                assert_int_equal(*at, name[letters++ % 26]);
        assert_int_equal(letters, 30 * 26);
        const char *cut = render(f, report_tree, OPTIONS(.width = width, .truncate = true));
        for (; (cut = strstr(cut, "% ABCDEFG")); cut++)
            starts++;
        assert_int_equal(starts, 30);
    }
}

#define WIDE "\xe6\x97\xa5"
#define ACCENTED "e\xcc\x81"

static void wraps_by_columns(void **state)
{
    struct fixture *f = *state;
    sketch_samples(f->profile, WIDE WIDE WIDE WIDE ACCENTED WIDE "z", 1);
    assert_contains(render(f, report_tree, OPTIONS(.width = 20)),
                    "+ 100.00% " WIDE WIDE WIDE WIDE ACCENTED "\n          " WIDE "z\n");
    assert_contains(render(f, report_tree, OPTIONS(.width = 20, .truncate = true)),
                    "+ 100.00% " WIDE WIDE WIDE "...\n");
    assert_contains(render(f, report_tree, OPTIONS(.width = 22)), WIDE ACCENTED WIDE "z\n");
}

static void escapes_control_bytes_everywhere(void **state)
{
    static reporter *const reports[] = {report_tree, report_flat, report_stacks, report_info};
    struct fixture *f = *state;
    const char *name = "\033[2J\r\xc2\x9b\xff";
    sketch_thread(f->profile, name);
    sketch_samples(f->profile, name, 1);
    profile_note(f->profile, "%s", name);
    for (int with_base = 0; with_base < 2; with_base++) {
        f->base = with_base ? profile_new(HAS_THREADS) : NULL;
        for (size_t i = 0; i < COUNT_OF(reports); i++) {
            const char *text = render(f, reports[i], OPTIONS(0));
            assert_contains(text, "\\x1b[2J\\x0d\\xc2\\x9b\\xff");
            assert_null(strpbrk(text, "\033\r\x9b\xff"));
        }
    }
}

static void prints_very_deep_stacks(void **state)
{
    struct fixture *f = *state;
    stack_id stack = 0;
    for (int i = 0; i < 10000; i++)
        stack = profile_stack(f->profile, stack, profile_named_frame(f->profile, "f"));
    sketch_activity(f->profile, (struct activity){.stack = stack}, 1);
    const char *text = render(f, report_tree, OPTIONS(.width = 80));
    const char *last = text + strlen(text) - strlen("+ 100.00% f\n") - 9999;
    assert_int_equal(last[-1], '\n');
    assert_string_equal(last + strspn(last, " "), "+ 100.00% f\n");
    assert_int_equal(strlen(render(f, report_stacks, OPTIONS(0))), 8 + 2 * 10000);
    assert_contains(render(f, report_flat, OPTIONS(0)), "100.00%     1  100.00%     1  f\n");
}

static void prints_tables(void **state)
{
    struct fixture *f = *state;
    sketch_samples(f->profile, "main;f;f", 2);
    sketch_samples(f->profile, "", 1);
    sketch_thread(f->profile, "u");
    sketch_samples(f->profile, "main;g", 3);
    sketch_samples(f->profile, "main;f;f", 4);
    assert_string_equal(render(f, report_stacks, OPTIONS(0)),
                        "      6 f,f,main\n      3 g,main\n      1 [no stack]\n");
    assert_string_equal(render(f, report_flat, OPTIONS(0)),
                        "10 samples in 2 threads\n\n"
                        "  self%  self   total% total  function\n"
                        " 60.00%     6   60.00%     6  f\n"
                        " 30.00%     3   30.00%     3  g\n"
                        " 10.00%     1   10.00%     1  [no stack]\n"
                        "  0.00%     0   90.00%     9  main\n");
}

static void says_that_idle_threads_dilute_the_shares(void **state)
{
    struct fixture *f = *state;
    f->profile->traits = RECORDED;
    sketch_run(f->profile, "main;work", STATE_RUNNING, 5);
    assert_contains(render(f, report_flat, OPTIONS(0)), "5 samples in 1 thread\n");
    sketch_thread(f->profile, "u");
    sketch_run(f->profile, "main;poll", STATE_SLEEPING, 5);
    assert_contains(render(f, report_flat, OPTIONS(0)),
                    "10 samples in 2 threads; --hide-idle leaves out the 1 that only slept\n");
}

static void prints_changes(void **state)
{
    struct fixture *f = *state;
    f->base = profile_new(HAS_THREADS);
    sketch_thread(f->base, "still");
    sketch_samples(f->base, "sleep", 100);
    sketch_thread(f->base, "t");
    sketch_samples(f->base, "main;same;below", 10);
    sketch_samples(f->base, "main;b", 10);
    sketch_samples(f->base, "main;old", 80);
    sketch_samples(f->profile, "main;same;below", 20);
    sketch_samples(f->profile, "main;b", 24);
    sketch_samples(f->profile, "main;new", 156);
    sketch_thread(f->profile, "still");
    sketch_samples(f->profile, "sleep", 200);
    assert_string_equal(
        render(f, report_tree, OPTIONS(.threshold = 0.1)),
        "Changes in percentage points of wall time: 200 samples before, 400 samples after\n\n"
        "Thread: t - 100 samples before, 200 samples after\n\n"
        "+ +0.00 (100.00% -> 100.00%) main\n"
        " + -80.00 (80.00% -> 0.00%) old\n"
        " + +78.00 (0.00% -> 78.00%) new\n"
        " + +2.00 (10.00% -> 12.00%, noise) b\n"
        " + +0.00 (10.00% -> 10.00%) same\n\n"
        "Unchanged threads: still\n");
    assert_contains(render(f, report_tree, OPTIONS(.color = true)),
                    " \033[31m+ +78.00 (0.00% -> 78.00%) \033[0mnew\n");
    assert_contains(
        render(f, report_flat, OPTIONS(0)),
        "function\n       -40.00   40.00%   0.00%         -40.00   40.00%   0.00%  old");
    assert_contains(render(f, report_stacks, OPTIONS(0)),
                    "\nnoise   +1.00    5.00%   6.00%  b,main\n");
}

static void prints_what_is_known_and_what_is_not(void **state)
{
    struct fixture *f = *state;
    struct profile *profile = f->profile;
    profile->traits |= HAS_STATES;
    sketch_run(profile, "f", STATE_RUNNING, 30);
    sketch_run(profile, "f", STATE_DISK, 70);
    profile->meta = (struct metadata){
        .command = profile_intern(profile, "osd -i 0"),
        .started = INT64_C(86400000000),
        .duration = 2000000,
        .rounds = 100,
        .pauses = {100, 250000, 9000},
    };
    profile_module(profile, &(struct module){profile_intern(profile, "/bin/osd"),
                                             .build_id = profile_intern(profile, "abcd")});
    profile_note(profile, "2 stacks were cut");
    static const char *const parts[] = {
        "Command:  osd -i 0\n",
        "Started:  1970-01-02 00:00:00 UTC\n",
        "Rounds:   100, one every 20.0 ms\n",
        "Paused:   250.0 ms in all (12.5% of the time), 9.0 ms at most, in 100 pauses\n",
        "Lacks:    sample times",
        "Note:     2 stacks were cut\n",
        "running     disk  name\n       1      100          100    30.0%    70.0%  t\n",
        "  abcd  ",
        "  /bin/osd\n",
    };
    const char *text = render(f, report_info, OPTIONS(0));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(text, parts[i]);
    assert_null(strstr(text, "Host:"));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void report_locks_of(FILE *out, const struct view *view,
                            const struct report_options *options)
{
    struct wait_table table;
    struct error error;
    assert_true(waits_open_locks(&table, view->source, &view->options, &error));
    report_locks(out, &table, options);
    waits_close(&table);
}

static void a_nameless_frame_looks_the_same_in_every_tree(void **state)
{
    struct fixture *f = *state;
    f->profile->traits = RECORDED | HAS_LOCKS;
    struct wait wait = {.object = profile_named_frame(f->profile, "lock"), .kind = WAIT_MUTEX};
    sketch_activity(f->profile,
                    (struct activity){.stack = sketch_stack(f->profile, ";get"), .wait = wait}, 1);
    assert_contains(render(f, report_tree, OPTIONS(0)), "+ 100.00% ???\n + 100.00% get\n");
    assert_contains(render(f, report_locks_of, OPTIONS(0)), "+ 100.00% ???\n + 100.00% get\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(prints_trees_as_gdbpmp_does),
        TEST(says_what_the_weights_are),
        TEST(a_nameless_frame_looks_the_same_in_every_tree),
        TEST(no_width_loses_a_name),
        TEST(wraps_by_columns),
        TEST(escapes_control_bytes_everywhere),
        TEST(prints_very_deep_stacks),
        TEST(prints_tables),
        TEST(says_that_idle_threads_dilute_the_shares),
        TEST(prints_changes),
        TEST(prints_what_is_known_and_what_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
