/* Folders stand in for control groups, as a machine has its cpu controller in only one version. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/outfile.h"
#include "record/quota_groups.h"

#define IN_INNER "0::/pod/inner\n"

static const char *const folders[] = {"pod", "pod/inner"};
static char *top;
static struct quota_groups groups;

static void write_file(const char *folder, const char *name, char *text)
{
    char *path = must_format("%s/%s/%s", top, folder, name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
    free(text);
}

static void set_group(const char *folder, const char *max, int periods, int throttled)
{
    write_file(folder, "cpu.max", must_format("%s\n", max));
    write_file(folder, "cpu.stat",
               must_format("usage_usec 7\nuser_usec 5\nsystem_usec 2\nnr_periods %d\n"
                           "nr_throttled %d\nthrottled_usec 99\nnr_bursts 0\n",
                           periods, throttled));
}

static void remove_files(const char *folder)
{
    static const char *const names[] = {"cpu.max", "cpu.stat"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = must_format("%s/%s/%s", top, folder, names[i]);
        unlink(path);
        free(path);
    }
}

static int make_folders(void **unused)
{
    (void)unused;
    struct error error;
    top = scratch_create(path_temporary_folder(), &error);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = must_format("%s/%s", top, folders[i]);
        mkdir(path, 0700);
        free(path);
    }
    groups = (struct quota_groups){0};
    buffer_printf(&groups.mounts, "46 36 0:42 / %s rw shared:4 - cgroup2 cgroup2 rw\n", top);
    return 0;
}

static int remove_folders(void **unused)
{
    (void)unused;
    for (size_t i = COUNT_OF(folders); i-- > 0;) {
        remove_files(folders[i]);
        char *path = must_format("%s/%s", top, folders[i]);
        rmdir(path);
        free(path);
    }
    scratch_remove(top);
    quota_groups_free(&groups);
    return 0;
}

static struct quota_group *enter(const char *text)
{
    struct quota_group *group = quota_groups_find(&groups, text);
    quota_group_enter(group);
    return group;
}

static void assert_tightest(const struct quota_group *group, const char *path,
                            struct cpu_quota expected)
{
    const struct quota_group *tightest = quota_group_tightest(group);
    assert_non_null(tightest);
    assert_string_equal(tightest->path, path);
    assert_memory_equal(&tightest->total, &expected, sizeof expected);
}

static void the_group_that_throttles_comes_before_a_lower_quota(void **unused)
{
    (void)unused;
    set_group("pod", "50000 100000", 1000, 500);
    set_group("pod/inner", "20000 100000", 300, 200);
    struct quota_group *group = enter(IN_INNER);
    assert_tightest(group, "/pod/inner", (struct cpu_quota){20000, 100000, 0, 0});
    set_group("pod", "50000 100000", 1010, 509);
    set_group("pod/inner", "20000 100000", 310, 201);
    quota_group_update(group, 1);
    assert_tightest(group, "/pod", (struct cpu_quota){50000, 100000, 10, 9});
}

static void max_is_no_quota(void **unused)
{
    (void)unused;
    set_group("pod", "max 100000", 40, 40);
    assert_null(quota_group_tightest(enter(IN_INNER)));
}

static void a_lifted_quota_stays_the_one_that_throttled(void **unused)
{
    (void)unused;
    set_group("pod", "20000 100000", 0, 0);
    struct quota_group *group = enter(IN_INNER);
    set_group("pod", "max 100000", 5, 5);
    quota_group_update(group, 1);
    quota_group_update(group, 2);
    assert_tightest(group, "/pod", (struct cpu_quota){20000, 100000, 5, 5});
}

static void periods_count_only_while_a_process_is_there(void **unused)
{
    (void)unused;
    set_group("pod", "20000 100000", 0, 0);
    struct quota_group *group = enter(IN_INNER);
    set_group("pod", "20000 100000", 4, 3);
    quota_group_leave(group);
    set_group("pod", "20000 100000", 100, 100);
    assert_ptr_equal(enter(IN_INNER), group);
    set_group("pod", "20000 100000", 102, 101);
    quota_group_update(group, 1);
    remove_files("pod");
    quota_group_leave(group);
    assert_tightest(group, "/pod", (struct cpu_quota){20000, 100000, 6, 4});
}

static void a_mount_of_a_subtree_hides_the_groups_above_and_beside_it(void **unused)
{
    (void)unused;
    set_group("pod", "10000 100000", 0, 0);
    set_group("pod/inner", "20000 100000", 0, 0);
    buffer_truncate(&groups.mounts, 0);
    buffer_printf(&groups.mounts, "46 36 0:42 /a/b %s/pod/inner rw - cgroup2 none rw\n", top);
    assert_tightest(enter("0::/a/b\n"), "/a/b", (struct cpu_quota){20000, 100000, 0, 0});
    assert_null(quota_group_tightest(enter("0::/a/bc\n")));
    assert_null(quota_group_tightest(enter("0::/../x\n")));
}

static void version_1_has_the_controller_on_a_hybrid_machine(void **unused)
{
    (void)unused;
    set_group("pod", "10000 100000", 0, 0);
    assert_string_equal(enter("3:cpuset:/s\n2:cpu,cpuacct:/v1\n" IN_INNER)->path, "/v1");
    assert_string_equal(enter("3:cpuset:/s\n2:cpuacct:/a\n" IN_INNER)->path, "/pod/inner");
}

static void waiting_and_stolen_time_are_not_busy(void **unused)
{
    (void)unused;
    struct machine_times times = machine_times_parse("cpu  1 2 4 8 16 32 64 128 256 512\n"
                                                     "cpu0 1\ncpu2 1\ncpu3 1\nintr 5\n");
    int64_t tick = 1000000 / sysconf(_SC_CLK_TCK);
    assert_int_equal(times.cpus, 3);
    assert_int_equal(times.busy, 103 * tick);
    assert_int_equal(times.stolen, 128 * tick);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, make_folders, remove_folders)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_group_that_throttles_comes_before_a_lower_quota),
        FOLDER_TEST(max_is_no_quota),
        FOLDER_TEST(a_lifted_quota_stays_the_one_that_throttled),
        FOLDER_TEST(periods_count_only_while_a_process_is_there),
        FOLDER_TEST(a_mount_of_a_subtree_hides_the_groups_above_and_beside_it),
        FOLDER_TEST(version_1_has_the_controller_on_a_hybrid_machine),
        cmocka_unit_test(waiting_and_stolen_time_are_not_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
