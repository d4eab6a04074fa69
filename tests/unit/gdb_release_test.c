#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gdb/release.h"

static pid_t start_sleeper(void)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    return child;
}

static void end_sleeper(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void one_target_left_stopped_is_not_forgotten_for_another(void **state)
{
    (void)state;
    /* SIGCONT does not end a ptrace stop. */
    pid_t stuck = start_sleeper();
    if (ptrace(PTRACE_ATTACH, stuck, NULL, NULL) != 0)
        skip();
    waitpid(stuck, NULL, 0);
    pid_t running = start_sleeper();

    struct error error;
    assert_false(release_target(stuck, &error));
    assert_true(release_target(running, &error));
    assert_false(release_confirm(&error));
    char cure[64];
    snprintf(cure, sizeof cure, "kill -CONT %d", stuck);
    assert_non_null(strstr(error.cure, cure));

    ptrace(PTRACE_DETACH, stuck, NULL, NULL);
    assert_true(release_confirm(&error));
    end_sleeper(stuck);
    end_sleeper(running);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_target_left_stopped_is_not_forgotten_for_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
