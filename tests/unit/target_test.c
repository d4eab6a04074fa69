#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/access.h"
#include "target/core_size.h"
#include "target/thread.h"

static void a_name_cannot_pass_for_other_fields(void **state)
{
    (void)state;
    struct thread_stat stat;
    assert_true(thread_parse_stat(
        "7 (a) R 1 (b\n) S 1 7 7 0 -1 4194368 1 0 0 0 0 0 0 0 20 0 3 0 4711 9", &stat));
    assert_string_equal(stat.name, "a) R 1 (b\n");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.birth, 4711);
    assert_false(stat.exiting);
    assert_false(thread_parse_stat("7 (cut) S 1 7", &stat));
    assert_false(thread_parse_stat("", &stat));
}

static void reads_each_form_of_the_syscall_file(void **state)
{
    (void)state;
    struct thread_syscall call;
    assert_true(
        thread_parse_syscall("202 0x10 0x80 0x2 0x0 0x0 0xffffffff 0x7f00 0x4010\n", &call));
    assert_int_equal(call.number, 202);
    assert_int_equal(call.arguments[5], 0xffffffff);
    assert_int_equal(call.sp, 0x7f00);
    assert_true(thread_parse_syscall("-1 0x7f00 0x4010\n", &call));
    assert_int_equal(call.number, SYSCALL_NONE);
    assert_int_equal(call.pc, 0x4010);
    assert_false(thread_parse_syscall("running\n", &call));
}

static void reads_its_own_process(void **state)
{
    (void)state;
    struct task_status status;
    assert_true(task_read_status(getpid(), &status));
    assert_int_equal(status.parent, getppid());
    assert_int_equal(status.effective_uid, geteuid());
    assert_int_equal(process_live_thread(getpid()), getpid());
    char copy[6] = "";
    assert_int_equal(process_read_memory(getpid(), (uintptr_t) "hello", copy, sizeof copy), 6);
    assert_string_equal(copy, "hello");
    assert_int_equal(process_read_memory(getpid(), 0, copy, sizeof copy), 0);
}

static void expect_reason(const struct access_facts *facts, const char *cause, const char *cure)
{
    struct error error;
    access_reason(facts, "permission denied", &error);
    if (!strstr(error.cause, cause) || !strstr(error.cure, cure))
        fail_msg("%s / %s", error.cause, error.cure);
}

static void each_refusal_has_its_cause_and_cure(void **state)
{
    (void)state;
    struct task_status user = {.uid = 1000, .effective_uid = 1000, .saved_uid = 1000};
    struct access_facts facts = {.target = user, .self = user, .dumpable = true, .ptrace_scope = 1};
    expect_reason(&facts, "ptrace_scope is 1", "kernel.yama.ptrace_scope=0");
    facts.ptrace_scope = 2;
    expect_reason(&facts, "ptrace_scope is 2", "sudo");
    facts.dumpable = false;
    expect_reason(&facts, "undumpable", "sudo");
    facts.target.effective_uid = 167;
    expect_reason(&facts, "another user (uid 167)", "sudo");
    facts.in_container = true;
    expect_reason(&facts, "another user", "--cap-add SYS_PTRACE");
    expect_reason(&facts, "another user", "sudo");
    facts.self.capabilities = 1U << CAP_SYS_PTRACE;
    expect_reason(&facts, "CAP_DAC_READ_SEARCH", "grant");
    facts.self.capabilities |= 1U << CAP_DAC_READ_SEARCH;
    facts.self.seccomp = true;
    expect_reason(&facts, "permission denied", "seccomp");
    facts.ptrace_scope = 3;
    expect_reason(&facts, "ptrace_scope is 3", "reboot");
}

static void a_core_leaves_out_what_is_reserved_or_on_disk(void **state)
{
    (void)state;
    struct core_plan plan = core_plan_from_smaps(
        "1000-2000 r--p 00000000 08:01 5 /bin/a\nAnonymous: 0 kB\nVmFlags: rd\n"
        "2000-9000 r-xp 00001000 08:01 5 /bin/a\nAnonymous: 0 kB\nVmFlags: rd ex\n"
        "9000-b000 rw-p 00008000 08:01 5 /bin/a\nAnonymous: 4 kB\nVmFlags: rd wr\n"
        "10000000-20000000 rw-p 00000000 00:00 0\nAnonymous: 0 kB\nSwap: 4 kB\nVmFlags: rd wr\n"
        "20000000-30000000 rw-p 00000000 00:00 0\nAnonymous: 4 kB\nVmFlags: rd wr dd\n"
        "30000000-80000000000 ---p 00000000 00:00 0\nAnonymous: 0 kB\nSwap: 0 kB\nVmFlags: mr\n",
        0x33);
    assert_int_equal(plan.size, 0x1000 + 0x2000 + 0x10000000);
    assert_int_equal(plan.untouched_count, 1);
    assert_int_equal(plan.untouched[0].start, 0x30000000);
    free(plan.untouched);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pass_for_other_fields),
        cmocka_unit_test(reads_each_form_of_the_syscall_file),
        cmocka_unit_test(reads_its_own_process),
        cmocka_unit_test(each_refusal_has_its_cause_and_cure),
        cmocka_unit_test(a_core_leaves_out_what_is_reserved_or_on_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
