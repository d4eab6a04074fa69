#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/message_queue.h"
#include "base/outfile.h"
#include "base/random.h"
#include "base/text.h"

static char *printable(const char *text)
{
    struct buffer out = {0};
    text_append_printable(&out, text, strlen(text));
    return buffer_take(&out);
}

static void control_and_invalid_bytes_are_escaped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"plain \\ \xc3\xa9 \xe6\x97\xa5", "plain \\ \xc3\xa9 \xe6\x97\xa5"},
        {"\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"\xc0\x80 \xed\xa0\x80 \xe6\x97", "\\xc0\\x80 \\xed\\xa0\\x80 \\xe6\\x97"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = printable(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

static void escaping_twice_changes_nothing_more(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(1 + random_below(&seed, 255));
        char *once = printable(bytes);
        char *twice = printable(once);
        assert_string_equal(once, twice);
        free(once);
        free(twice);
    }
}

static void a_tiny_percentage_has_no_exponent(void **state)
{
    (void)state;
    assert_string_equal(text_percent(6.18e-6).text, "<0.01%");
    assert_string_equal(text_percent(0).text, "0%");
    assert_string_equal(text_percent(0.25).text, "0.25%");
    assert_string_equal(text_percent(99.99).text, "100%");
}

static void a_map_keeps_every_key_as_it_grows(void **state)
{
    (void)state;
    struct int_map map = {0};
    for (uint64_t key = 0; key < 10000; key++)
        *int_map_slot(&map, key << 40) += key;
    for (uint64_t key = 0; key < 10000; key++)
        assert_int_equal(*int_map_find(&map, key << 40), key);
    assert_null(int_map_find(&map, 1));
    int_map_free(&map);
}

static void expect_contents(const char *path, const char *expected)
{
    struct buffer contents = {0};
    assert_true(buffer_read_file(&contents, path));
    assert_string_equal(buffer_text(&contents), expected);
    buffer_free(&contents);
}

static void write_file(const char *path, const char *text, bool commit)
{
    struct outfile file;
    struct error error;
    assert_true(outfile_open(&file, path, 0666, &error));
    fputs(text, file.stream);
    fflush(file.stream);
    if (commit)
        assert_true(outfile_commit(&file, &error));
    else
        outfile_discard(&file);
}

static void a_file_is_replaced_whole_and_keeps_its_links_and_privacy(void **state)
{
    (void)state;
    char folder[] = "/tmp/wallprof-test.XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    write_file("file", "old", true);
    assert_int_equal(chmod("file", 0600), 0);
    assert_int_equal(symlink("file", "link"), 0);

    write_file("link", "abandoned", false);
    expect_contents("file", "old");
    write_file("link", "new", true);
    expect_contents("file", "new");
    struct stat status;
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    /* The folder is empty then only if no temporary file was left. */
    assert_int_equal(unlink("link") | unlink("file") | chdir("/") | rmdir(folder), 0);
}

static void a_full_device_is_an_error(void **state)
{
    (void)state;
    struct outfile file;
    struct error error;
    assert_true(outfile_open(&file, "/dev/full", 0666, &error));
    fputs("text", file.stream);
    assert_false(outfile_commit(&file, &error));
    assert_string_equal(error.cause, "cannot write /dev/full: No space left on device");
}

static pid_t start_shell(const char *script)
{
    struct error error;
    const char *argv[] = {"sh", "-c", script, NULL};
    struct child child;
    struct child_options options = {.argv = argv,
                                    .input = CHILD_NULL,
                                    .output = CHILD_NULL,
                                    .errors = CHILD_NULL,
                                    .group = CHILD_OWN_SESSION};
    assert_true(child_spawn(&child, &options, &error));
    return child.pid;
}

static void a_child_gives_its_status_or_misses_its_deadline(void **state)
{
    (void)state;
    int status = 0;
    assert_true(child_wait(start_shell("exit 3"), clock_now() + 60 * SECOND, -1, &status));
    assert_int_equal(status, 3);
    pid_t slow = start_shell("exec sleep 600");
    assert_false(child_wait(slow, clock_now() + MILLISECOND, -1, &status));
    assert_int_equal(child_stop(slow, SIGTERM, 60 * SECOND), 128 + SIGTERM);
}

static void expect_limit_in_child(unsigned max_open_files, const char *expected)
{
    struct error error;
    struct child child;
    struct child_options options = {
        .argv = (const char *[]){"sh", "-c", "ulimit -Sn", NULL},
        .input = CHILD_NULL,
        .output = CHILD_CAPTURE,
        .errors = CHILD_NULL,
        .max_open_files = max_open_files,
    };
    assert_true(child_spawn(&child, &options, &error));
    assert_true(child_wait(child.pid, clock_now() + 60 * SECOND, -1, &(int){0}));
    char *text = child_captured(child.output);
    assert_string_equal(text, expected);
    free(text);
    child_close(&child);
}

static void a_child_gets_the_limit_on_open_files_that_we_were_given(void **state)
{
    (void)state;
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = 100;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(descriptors_raise_limit(), limit.rlim_max);
    assert_int_equal(descriptors_raise_limit(), limit.rlim_max);
    expect_limit_in_child(0, "100");
    expect_limit_in_child(200, "200");
}

static void a_helper_sees_its_channel_close(void **state)
{
    (void)state;
    int fd = -1, status = 0;
    char byte = 0;
    pid_t helper = child_start_helper("helper", &fd);
    if (helper == 0)
        _exit(read(fd, &byte, 1) == 1 && read(fd, &status, 1) == 0 ? byte : 1);
    assert_int_equal(write(fd, "\7", 1), 1);
    close(fd);
    assert_true(child_wait(helper, clock_now() + 60 * SECOND, -1, &status));
    assert_int_equal(status, 7);
}

enum {
    FLOOD = 3000
};

/* Its standard error is a pipe of one page, which is read only once its output has ended. */
static int flood_with_messages(void *context)
{
    (void)context;
    fcntl(STDERR_FILENO, F_SETPIPE_SZ, 1);
    message_queue_start();
    for (int i = 0; i < FLOOD; i++)
        message("%0100d", i);
    close(STDOUT_FILENO);
    message_queue_flush(INT64_MAX);
    return 0;
}

static void messages_without_room_are_held_in_order_or_counted(void **state)
{
    (void)state;
    struct child child;
    struct child_options options = {.function = flood_with_messages,
                                    .input = CHILD_NULL,
                                    .output = CHILD_PIPE,
                                    .errors = CHILD_PIPE};
    assert_true(child_spawn(&child, &options, &(struct error){0}));
    assert_true(clock_wait(clock_now() + 60 * SECOND, child.output));
    fcntl(child.errors, F_SETFL, 0);
    struct buffer text = {0};
    assert_true(buffer_read_fd(&text, child.errors));
    char *at = text.data;
    long held = 0, number = 0;
    while ((number = strtol(at + strlen("wallprof: "), &at, 10)) == held && *at == '\n') {
        held++;
        at++;
    }
    assert_in_range(held, 500, FLOOD - 1);
    assert_int_equal(held + number, FLOOD);
    assert_string_equal(at, " messages dropped while standard error was full\n");
    child_wait(child.pid, INT64_MAX, -1, &(int){0});
    child_close(&child);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_and_invalid_bytes_are_escaped),
        cmocka_unit_test(escaping_twice_changes_nothing_more),
        cmocka_unit_test(a_tiny_percentage_has_no_exponent),
        cmocka_unit_test(a_map_keeps_every_key_as_it_grows),
        cmocka_unit_test(a_file_is_replaced_whole_and_keeps_its_links_and_privacy),
        cmocka_unit_test(a_full_device_is_an_error),
        cmocka_unit_test(a_child_gives_its_status_or_misses_its_deadline),
        cmocka_unit_test(a_child_gets_the_limit_on_open_files_that_we_were_given),
        cmocka_unit_test(a_helper_sees_its_channel_close),
        cmocka_unit_test(messages_without_room_are_held_in_order_or_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
