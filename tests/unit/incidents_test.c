/* When stalls and deaths get a file and a line. */
#include <stdio.h>
#include <unistd.h>

#include "flight/stalls/incidents.h"
#include "sketch.h"

/* Times are in seconds, and each slice is one. */
enum {
    SPAN = 60
};

static struct incidents *incidents;
static int now, files[512];
static struct incident last;
static size_t file_count;
static FILE *log_file;
static int real_stderr;

static int64_t microseconds(double seconds)
{
    return (int64_t)(seconds * 1e6);
}

static int set_up(void **state)
{
    (void)state;
    incidents = incidents_new(microseconds(SPAN));
    now = 0;
    file_count = 0;
    log_file = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    return log_file && real_stderr >= 0 ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    incidents_free(incidents);
    close(real_stderr);
    return fclose(log_file);
}

static void begin_logging(void)
{
    dup2(fileno(log_file), STDERR_FILENO);
}

static void end_logging(void)
{
    dup2(real_stderr, STDERR_FILENO);
}

static void end_slice(bool is_last)
{
    begin_logging();
    bool is_due = incidents_take_due(incidents, microseconds(++now), is_last, &last);
    end_logging();
    if (is_due) {
        assert_true(file_count < COUNT_OF(files));
        files[file_count++] = now;
    }
}

static void pass(int seconds)
{
    while (seconds--)
        end_slice(false);
}

static void alert(double start, double end, bool lasts, bool was_told)
{
    begin_logging();
    incidents_add_stall(incidents, &(struct stall_alert){microseconds(start), microseconds(end),
                                                         lasts, was_told, "a finding", 0});
    end_logging();
}

/* The first is in the next slice. */
static void stall_every(int seconds, int count)
{
    while (count--) {
        alert(now + 0.2, now + 0.5, false, false);
        pass(seconds);
    }
}

/* A line that starts with a number counts for so many. */
static long count_logged(const char *part)
{
    char line[256];
    long count = 0;
    rewind(log_file);
    while (fgets(line, sizeof line, log_file)) {
        long number = strtol(line + strlen("wallprof: "), NULL, 10);
        count += !strstr(line, part) ? 0 : number ? number : 1;
    }
    return count;
}

static void assert_files_cover(int start, int end)
{
    for (size_t i = 0; i < file_count && files[i] - SPAN <= start; i++)
        start = files[i] > start ? files[i] : start;
    assert_true(start >= end);
}

static void writes_stalls_that_follow_closely_once_and_after_them(void **state)
{
    (void)state;
    pass(10);
    stall_every(1, 3);
    pass(100);
    assert_int_equal(file_count, 1);
    assert_int_equal(files[0], 14);
    assert_int_equal(last.start, microseconds(10.2));
    assert_true(last.has_stall);
    assert_int_equal(count_logged("a finding"), 3);
}

static void writes_a_lasting_stall_while_it_lasts_and_hides_no_other(void **state)
{
    (void)state;
    pass(10);
    alert(9, 11, true, false);
    pass(30);
    assert_int_equal(file_count, 1);
    assert_int_equal(files[0], 13);
    stall_every(30, 1);
    assert_int_equal(files[1], 42);
    alert(9, now, false, true);
    pass(100);
    assert_int_equal(file_count, 2);
    assert_int_equal(count_logged("a finding"), 3);
}

static void writes_no_stall_again_that_a_file_has(void **state)
{
    (void)state;
    stall_every(5, 1);
    alert(0.3, 5, false, false);
    pass(100);
    assert_int_equal(file_count, 1);
}

static void gives_each_of_twenty_stalls_a_file(void **state)
{
    (void)state;
    stall_every(3, 20);
    assert_int_equal(file_count, 20);
    assert_int_equal(count_logged(""), 20);
}

static void writes_an_endless_series_soon_and_then_seldom(void **state)
{
    (void)state;
    stall_every(1, 300);
    pass(2);
    assert_in_range(files[0], 1, 5);
    assert_in_range(file_count, 6, 8);
    assert_files_cover(0, 300);
}

static void rations_a_storm(void **state)
{
    (void)state;
    enum {
        STALLS = 28800 /* a day's */
    };
    stall_every(3, STALLS);
    assert_in_range(file_count, 150, 200);
    assert_files_cover(0, 1200);
    assert_true(last.start >= microseconds(files[file_count - 1] - SPAN));
    end_slice(true);
    assert_in_range(count_logged("a finding"), 1440, 1500);
    assert_int_equal(count_logged("a finding") + count_logged("not logged"), STALLS);
    assert_int_equal(count_logged("files are rationed"), 1);
    assert_int_equal(count_logged("one a minute"), 1);
}

static void writes_a_stall_after_a_storm(void **state)
{
    (void)state;
    stall_every(3, 1000);
    pass(700);
    size_t before = file_count;
    stall_every(SPAN, 1);
    assert_int_equal(file_count, before + 1);
    assert_int_equal(count_logged("a finding") + count_logged("not logged"), 1001);
}

static void writes_a_death_at_once_even_in_a_storm_of_stalls(void **state)
{
    (void)state;
    stall_every(3, 1000);
    incidents_add_death(incidents, microseconds(now + 1));
    pass(1);
    assert_int_equal(files[file_count - 1], now);
}

static void rations_a_daemon_that_keeps_dying(void **state)
{
    (void)state;
    while (now < 600) {
        incidents_add_death(incidents, microseconds(now + 1));
        pass(1);
    }
    assert_false(last.has_stall);
    assert_in_range(file_count, 30, 40);
    assert_files_cover(0, 540);
}

static void writes_what_is_open_at_the_end(void **state)
{
    (void)state;
    alert(0.2, 0.9, false, false);
    end_slice(true);
    assert_int_equal(file_count, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(writes_stalls_that_follow_closely_once_and_after_them),
        TEST(writes_a_lasting_stall_while_it_lasts_and_hides_no_other),
        TEST(writes_no_stall_again_that_a_file_has),
        TEST(gives_each_of_twenty_stalls_a_file),
        TEST(writes_an_endless_series_soon_and_then_seldom),
        TEST(rations_a_storm),
        TEST(writes_a_stall_after_a_storm),
        TEST(writes_a_death_at_once_even_in_a_storm_of_stalls),
        TEST(rations_a_daemon_that_keeps_dying),
        TEST(writes_what_is_open_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
