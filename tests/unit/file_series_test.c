/* A flight recorder's files and commands, in a folder of each test's own. */
#include "sketch.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "flight/files/file_names.h"
#include "flight/files/file_series.h"

#define NOON INT64_C(1700049600) /* 2023-11-15 12:00:00 UTC */
#define HOUR 3600

static char folder[64];
static int real_stderr, captured;
static struct file_series_options options;
static struct file_series *series;

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/wallprof-test.XXXXXX");
    setenv("TZ", "UTC", 1);
    real_stderr = dup(STDERR_FILENO);
    captured = memfd_create("messages", MFD_CLOEXEC);
    fcntl(captured, F_SETFL, O_APPEND);
    dup2(captured, STDERR_FILENO);
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave_folder(void **state)
{
    (void)state;
    if (series)
        file_series_close(series);
    series = NULL;
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    close(captured);
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* All since the last call. */
static void assert_messages(const char *expected)
{
    char *text = child_captured(captured);
    assert_int_equal(ftruncate(captured, 0), 0);
    assert_string_equal(text, expected);
    free(text);
}

static void assert_shell(const char *command, const char *expected)
{
    struct child child;
    struct child_options spawn = {.argv = (const char *const[]){"sh", "-ec", command, NULL},
                                  .input = CHILD_NULL,
                                  .output = CHILD_CAPTURE,
                                  .errors = real_stderr};
    int status;
    assert_true(child_spawn(&child, &spawn, &(struct error){0}));
    assert_true(child_wait(child.pid, clock_now() + 60 * SECOND, -1, &status));
    char *text = child_captured(child.output);
    child_close(&child);
    assert_string_equal(text, expected);
    assert_int_equal(status, 0);
    free(text);
}

static void assert_files(const char *expected)
{
    assert_shell("find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | paste -sd ' '", expected);
}

static void open_series(const char *pattern, size_t max_files, const char *command)
{
    options = (struct file_series_options){.pattern = pattern,
                                           .format = format_named("folded"),
                                           .max_files = max_files,
                                           .command = command,
                                           .quiet = true};
    series = file_series_new(&options);
}

static bool close_series(void)
{
    bool complete = file_series_close(series);
    series = NULL;
    return complete;
}

/* The file's content is "FUNCTION 1". */
static void write_version(struct series_file *file, const char *function, bool is_last)
{
    struct profile *profile = profile_new(0);
    sketch_thread(profile, NULL);
    sketch_samples(profile, function, 1);
    profile->meta = (struct metadata){.started = NOON * 1000000 + 700000,
                                      .duration = 60400000,
                                      .host = profile_intern(profile, "alpha"),
                                      .process = profile_intern(profile, "$(touch x) \"'\n"),
                                      .pid = 12};
    file_series_write(series, file, &(struct view){.profile = profile});
    if (is_last)
        file_series_finish(series, file, profile);
    profile_free(profile);
}

static void add(enum file_reason reason, int64_t seconds)
{
    struct series_file file = {.reason = reason, .time = (NOON + seconds) * 1000000};
    write_version(&file, "main", true);
}

static void add_windows(int count)
{
    while (count--)
        add(FILE_OF_WINDOW, 0);
}

#define AWAIT(condition)                                                                           \
    for (int64_t deadline = clock_now() + 60 * SECOND; !(condition); clock_sleep(MILLISECOND))     \
    assert_true(clock_now() < deadline)

static void assert_second_name(const char *pattern, const char *expected)
{
    struct file_names names;
    file_names_init(&names, pattern);
    char *expanded = file_names_expand(&names, NOON * 1000000);
    free(file_names_next(&names, expanded));
    char *second = file_names_next(&names, expanded);
    assert_string_equal(second, expected);
    free(second);
    free(expanded);
    file_names_free(&names);
}

static void a_number_goes_before_the_whole_ending(void **state)
{
    (void)state;
    assert_second_name("x.pb.gz", "x-2.pb.gz");
    assert_second_name("a.b.speedscope.json", "a.b-2.speedscope.json");
    assert_second_name("%F-%T.data", "2023-11-15-12:00:00-2.data");
    assert_second_name("%Y.%m.%d", "2023.11.15-2");
    assert_second_name("a.b/.hidden", "a.b/.hidden-2");
    setenv("TZ", "EAST-9", 1);
    assert_second_name("%H%%", "21%-2");
}

static void names_are_forgotten_only_if_they_cannot_recur(void **state)
{
    (void)state;
    const char *patterns[] = {"%T", "%Y-%d-%T", "%F-%T", "%s"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct file_names names;
        file_names_init(&names, patterns[i]);
        for (int64_t second = 0; second < 30000; second++) {
            char *expanded = file_names_expand(&names, (NOON + second) * 1000000);
            free(file_names_next(&names, expanded));
            free(expanded);
        }
        if (i < 2)
            assert_int_equal(names.numbers.items.count, 30000);
        else
            assert_in_range(names.numbers.items.count, 2 * HOUR, 4 * HOUR);
        file_names_free(&names);
    }
}

static void nothing_is_overwritten_and_no_name_is_used_twice(void **state)
{
    (void)state;
    assert_shell("echo mine >x.txt; ln -s elsewhere x-2.txt; mkdir x-3.txt", "");
    open_series("x.txt", 0, NULL);
    options.quiet = false;
    mode_t mask = umask(027);
    add_windows(1);
    umask(mask);
    assert_shell("stat -c %a x-4.txt; cat x.txt x-4.txt; rm x-4.txt", "640\nmine\nmain 1");
    add_windows(1);
    assert_files("x-2.txt x-3.txt x-5.txt x.txt");
    assert_messages("wallprof: wrote x-4.txt\nwallprof: wrote x-5.txt");
}

static int write_many(void *context)
{
    (void)context;
    add_windows(25);
    return !close_series();
}

static void several_runs_on_one_pattern_lose_no_file(void **state)
{
    (void)state;
    open_series("%F/x", 0, NULL);
    struct child children[4];
    struct child_options spawn = {
        .function = write_many, .input = CHILD_NULL, .output = CHILD_NULL, .errors = CHILD_NULL};
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_true(child_spawn(&children[i], &spawn, &(struct error){0}));
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_true(child_wait(children[i].pid, clock_now() + 100 * SECOND, -1, &(int){0}));
    assert_shell("ls -A 2023-11-15 | wc -l; cat 2023-11-15/* | uniq -c | tr -s ' '",
                 "100\n 100 main 1");
}

static void die_in_the_middle(FILE *out, const struct view *view)
{
    (void)view;
    fputs("half", out);
    fflush(out);
    raise(SIGKILL);
}

static void sigkill_in_a_write_leaves_no_file(void **state)
{
    (void)state;
    int unnamed = open(".", O_TMPFILE | O_WRONLY, 0600);
    if (unnamed < 0)
        skip();
    close(unnamed);
    options = (struct file_series_options){.pattern = "x",
                                           .format = &(struct format){.write = die_in_the_middle}};
    series = file_series_new(&options);
    struct child child;
    struct child_options spawn = {
        .function = write_many, .input = CHILD_NULL, .output = CHILD_NULL, .errors = CHILD_NULL};
    int status;
    assert_true(child_spawn(&child, &spawn, &(struct error){0}));
    assert_true(child_wait(child.pid, clock_now() + 60 * SECOND, -1, &status));
    assert_int_equal(status, 128 + SIGKILL);
    assert_files("");
}

static void a_second_version_replaces_only_the_first(void **state)
{
    (void)state;
    open_series("x", 0, NULL);
    struct series_file file = {.reason = FILE_OF_STALL};
    write_version(&file, "first", false);
    write_version(&file, "second", false);
    assert_files("x");
    assert_shell("cat x; rm x; echo mine >x", "second 1");
    write_version(&file, "third", true);
    assert_files("x x-2");
    assert_shell("cat x x-2", "mine\nthird 1");
    assert_messages("");
}

static void max_files_removes_only_what_this_run_wrote(void **state)
{
    (void)state;
    assert_shell("echo older >x", "");
    open_series("x", 5, NULL);
    add_windows(5);
    assert_shell("mv x-2 moved; rm x-3; echo a new file >x-3; ln -sf moved x-4; echo more >>x-5",
                 "");
    add_windows(6);
    assert_files("moved x x-10 x-11 x-12 x-3 x-4 x-5 x-8 x-9");
    assert_messages("");
}

static void windows_are_counted_apart_from_other_files(void **state)
{
    (void)state;
    open_series("%S", 2, NULL);
    const enum file_reason reasons[] = {FILE_OF_STALL,  FILE_OF_WINDOW, FILE_OF_WINDOW,
                                        FILE_OF_WINDOW, FILE_OF_SIGNAL, FILE_OF_STALL};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        add(reasons[i], (int64_t)i);
        if (i == 3)
            assert_files("00 02 03");
    }
    assert_files("02 03 04 05");
}

static void only_folders_that_were_made_are_removed(void **state)
{
    (void)state;
    assert_shell("mkdir -p top/15/13", "");
    open_series("top/%d/%H/x", 1, NULL);
    add(FILE_OF_WINDOW, 0);
    add(FILE_OF_WINDOW, 1);
    assert_files("top top/15 top/15/12 top/15/12/x-2 top/15/13");
    add(FILE_OF_WINDOW, HOUR);
    add(FILE_OF_WINDOW, INT64_C(24) * HOUR);
    add(FILE_OF_WINDOW, INT64_C(48) * HOUR);
    assert_files("top top/15 top/15/13 top/17 top/17/12 top/17/12/x");
}

static void failing_writes_are_reported_once_and_counted(void **state)
{
    (void)state;
    open_series("out/%H/x", 0, NULL);
    add_windows(3);
    assert_messages("wallprof: cannot write out/12/x: No such file or directory\n"
                    "wallprof: make the folder; wallprof makes only those with a % field");
    assert_shell("mkdir out", "");
    add_windows(2);
    assert_messages("wallprof: files can be written again; 3 were lost");
    assert_files("out out/12 out/12/x out/12/x-2");
    assert_false(close_series());
}

static void a_failed_second_version_leaves_the_first(void **state)
{
    (void)state;
    open_series("x", 0, NULL);
    struct series_file file = {.reason = FILE_OF_STALL};
    write_version(&file, "first", false);
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    signal(SIGXFSZ, SIG_IGN);
    char *long_name = must_format("%05000d", 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, old.rlim_max});
    write_version(&file, long_name, true);
    setrlimit(RLIMIT_FSIZE, &old);
    free(long_name);
    assert_shell("ls -A; cat x", "x\nfirst 1");
    assert_true(close_series());
    assert_messages("wallprof: cannot write x: File too large");
}

static size_t disk_size; /* in files */

static void write_to_small_disk(FILE *out, const struct view *view)
{
    glob_t files = {0};
    glob("x*", 0, NULL, &files);
    if (files.gl_pathc >= disk_size) {
        int full = open("/dev/full", O_WRONLY);
        dup2(full, fileno(out));
        close(full);
    }
    globfree(&files);
    folded_write(out, view);
}

static void open_on_small_disk(size_t size, size_t max_files, const char *command)
{
    static const struct format format = {.write = write_to_small_disk};
    disk_size = size;
    options = (struct file_series_options){.pattern = "x",
                                           .format = &format,
                                           .max_files = max_files,
                                           .command = command,
                                           .quiet = true};
    series = file_series_new(&options);
}

#define DISK_FULL(path)                                                                            \
    "wallprof: cannot write " path ": No space left on device\n"                                   \
    "wallprof: free some space there; --max-files limits what this run keeps"

static void on_a_full_disk_only_the_file_that_is_due_makes_way(void **state)
{
    (void)state;
    open_on_small_disk(3, 3, NULL);
    add_windows(5);
    assert_files("x-3 x-4 x-5");
    assert_messages("");
    disk_size = 0;
    add_windows(3);
    assert_files("x-4 x-5");
    assert_messages(DISK_FULL("x"));
}

static void a_full_disk_never_costs_the_newest_file(void **state)
{
    (void)state;
    open_on_small_disk(1, 1, NULL);
    add_windows(2);
    assert_files("x");
    assert_false(close_series());
    assert_messages(DISK_FULL("x") "\nwallprof: 1 file could not be written");
}

static void a_disk_with_room_for_no_second_version_is_reported_once(void **state)
{
    (void)state;
    open_on_small_disk(2, 2, NULL);
    add_windows(1);
    for (int i = 0; i < 3; i++) {
        struct series_file file = {.reason = FILE_OF_WINDOW};
        write_version(&file, "first", false);
        write_version(&file, "second", true);
    }
    assert_shell("grep . x*", "x-3:first 1\nx-4:first 1");
    assert_messages(DISK_FULL("x-2"));
}

static void assert_refused(const char *pattern, const char *cause)
{
    struct error error;
    assert_false(file_series_check(&(struct file_series_options){.pattern = pattern}, &error));
    if (!strstr(error.cause, cause) || !*error.cure)
        fail_msg("%s: '%s', '%s'", pattern, error.cause, error.cure);
}

static void the_check_refuses_what_cannot_hold_files_and_leaves_nothing(void **state)
{
    (void)state;
    assert_shell("mkfifo pipe; mkdir folder; : >file", "");
    assert_refused("-", "a stream");
    assert_refused("/dev/stdout", "a stream");
    assert_refused("/dev/null", "a device");
    assert_refused("pipe", "a stream");
    assert_refused("folder", "a folder");
    assert_refused("%F/", "a folder");
    assert_refused("missing/%F/x", "No such file");
    assert_refused("file/%F", "Not a directory");
    assert_refused("%F/%300Y", "too long");
    assert_refused("%5000Y", "too long");
    assert_refused("", "empty");
    assert_true(file_series_check(&(struct file_series_options){.pattern = "folder/%Y/%m/x"},
                                  &(struct error){0}));
    assert_true(
        file_series_check(&(struct file_series_options){.pattern = "file"}, &(struct error){0}));
    assert_files("file folder pipe");
}

static void a_command_gets_its_file_and_variables_as_data(void **state)
{
    (void)state;
    open_series("-f $(touch y)", 0,
                "echo \"$0\" \"$1\"; cat \"$1\"; for name in END HOST PID PROCESS REASON START; "
                "do env | grep ^WALLPROF_$name=; done");
    add(FILE_OF_STALL, 0);
    AWAIT(!file_series_poll(series));
    assert_messages("wallprof ./-f $(touch y)\nmain 1\nWALLPROF_END=1700049661\n"
                    "WALLPROF_HOST=alpha\nWALLPROF_PID=12\n"
                    "WALLPROF_PROCESS=$(touch x) \"'\\x0a\nWALLPROF_REASON=stall\n"
                    "WALLPROF_START=1700049600");
    assert_files("-f $(touch y)");
}

static void a_command_has_default_signals_and_no_input(void **state)
{
    (void)state;
    open_series("x", 0, "readlink /proc/self/fd/0; exec grep -E '^Sig(Blk|Ign)' /proc/self/status");
    sigset_t all, old;
    sigfillset(&all);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &all, &old);
    add_windows(1);
    sigprocmask(SIG_SETMASK, &old, NULL);
    AWAIT(!file_series_poll(series));
    char *text = child_captured(captured);
    const char *start = "/dev/null\nSigBlk:\t0000000000000000\nSigIgn:\t";
    assert_memory_equal(text, start, strlen(start));
    /* glibc lets nobody reset its own two, from 32 on. */
    assert_int_equal(strtoull(text + strlen(start), NULL, 16) & 0x7fffffff, 0);
    free(text);
}

#define WHEN_TOLD "until [ -e go ] || [ ! -e \"$PWD\" ]; do sleep 0.01; done; "

static void commands_run_in_order_and_their_files_wait_for_them(void **state)
{
    (void)state;
    open_series("x", 1, WHEN_TOLD "mkdir alone && ls \"$1\" && rmdir alone");
    add_windows(4);
    assert_files("x x-2 x-3 x-4");
    assert_shell(": >go", "");
    AWAIT(!file_series_poll(series));
    assert_messages("x\nx-2\nx-3\nx-4");
    assert_files("go x-4");
}

static void a_failing_command_is_reported_once_until_one_succeeds(void **state)
{
    (void)state;
    open_series("x", 0, "[ \"$1\" = x-4 ] || exit 7");
    add_windows(5);
    AWAIT(!file_series_poll(series));
    assert_messages("wallprof: --exec failed for x: status 7\n"
                    "wallprof: --exec works again, after failing for 3 files\n"
                    "wallprof: --exec failed for x-5: status 7");
    assert_true(close_series());
}

static void a_full_queue_skips_windows_and_lets_their_files_go(void **state)
{
    (void)state;
    open_series("x", 1, WHEN_TOLD "echo \"$1\" >>ran");
    add_windows(1);
    add(FILE_OF_STALL, 0);
    add_windows(COMMAND_QUEUE_LENGTH + 2);
    assert_shell("ls | wc -l; : >go", "65");
    AWAIT(!file_series_poll(series));
    assert_shell("head -3 ran; ls", "x\nx-2\nx-6\ngo\nran\nx-2\nx-68");
    assert_messages(
        "wallprof: --exec is too slow for the files, so it skips some, starting with x-3\n"
        "wallprof: --exec has caught up, after skipping 3 files");
}

static void files_that_wait_for_a_command_do_not_fill_the_disk(void **state)
{
    (void)state;
    open_on_small_disk(3, 1, WHEN_TOLD "ls \"$1\"");
    add_windows(5);
    assert_shell(": >go", "");
    AWAIT(!file_series_poll(series));
    assert_messages(
        "wallprof: --exec is too slow for the files, so it skips some, starting with x-2\n"
        "x\nx-4\nx-5\nwallprof: --exec has caught up, after skipping 2 files");
}

static void a_hung_command_is_ended_only_if_another_waits(void **state)
{
    (void)state;
    /* Its child holds the lock, and ignores SIGTERM. */
    struct command_queue *queue = command_queue_new(
        "[ $1 = next ] || (trap '' TERM; flock 9; : >started; " WHEN_TOLD ") 9>lock; : >$1");
    command_queue_add(queue, "hung", NULL, true);
    command_queue_poll(queue, 0);
    AWAIT(access("started", F_OK) == 0);
    int64_t now = 2 * COMMAND_TIME_LIMIT;
    for (int i = 0; i < 10; i++)
        assert_true(command_queue_poll(queue, now += 10 * SECOND));
    assert_shell("flock -n lock true || echo held", "held");

    command_queue_add(queue, "next", NULL, true);
    AWAIT(!command_queue_poll(queue, now += SECOND));
    command_queue_close(queue);
    assert_shell("flock -w 50 lock ls", "lock\nnext\nstarted");
    assert_messages("wallprof: --exec failed for hung: it was ended after 5 minutes\n"
                    "wallprof: --exec works again, after failing for 1 file");
}

static void closing_tells_of_commands_that_never_ran(void **state)
{
    (void)state;
    open_series("x", 0, WHEN_TOLD ": >done");
    add_windows(3);
    assert_true(close_series());
    assert_shell(": >go", "");
    AWAIT(access("done", F_OK) == 0);
    char *text = child_captured(captured);
    assert_non_null(strstr(text, "--exec is left running for x, as process "));
    assert_non_null(strstr(text, "--exec was never started for 2 files"));
    free(text);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_number_goes_before_the_whole_ending),
        TEST(names_are_forgotten_only_if_they_cannot_recur),
        TEST(nothing_is_overwritten_and_no_name_is_used_twice),
        TEST(several_runs_on_one_pattern_lose_no_file),
        TEST(sigkill_in_a_write_leaves_no_file),
        TEST(a_second_version_replaces_only_the_first),
        TEST(max_files_removes_only_what_this_run_wrote),
        TEST(windows_are_counted_apart_from_other_files),
        TEST(only_folders_that_were_made_are_removed),
        TEST(failing_writes_are_reported_once_and_counted),
        TEST(a_failed_second_version_leaves_the_first),
        TEST(on_a_full_disk_only_the_file_that_is_due_makes_way),
        TEST(a_full_disk_never_costs_the_newest_file),
        TEST(a_disk_with_room_for_no_second_version_is_reported_once),
        TEST(the_check_refuses_what_cannot_hold_files_and_leaves_nothing),
        TEST(a_command_gets_its_file_and_variables_as_data),
        TEST(a_command_has_default_signals_and_no_input),
        TEST(commands_run_in_order_and_their_files_wait_for_them),
        TEST(a_failing_command_is_reported_once_until_one_succeeds),
        TEST(a_full_queue_skips_windows_and_lets_their_files_go),
        TEST(files_that_wait_for_a_command_do_not_fill_the_disk),
        TEST(a_hung_command_is_ended_only_if_another_waits),
        TEST(closing_tells_of_commands_that_never_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
