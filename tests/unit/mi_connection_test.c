/* The connection against a real gdb, and against shell scripts that misbehave as a gdb might. */
#include "mi/mi.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "gdb/launch.h"

/* A deadline that is never meant to pass, and one that is. */
static int64_t patiently(void)
{
    return mi_now() + INT64_C(60000000000);
}

static int64_t briefly(void)
{
    return mi_now() + 20000000;
}

struct heard {
    int stops;
    char last[256];
};

static enum mi_action note_record(void *context, const struct mi_record *record)
{
    struct heard *heard = context;
    snprintf(heard->last, sizeof heard->last, "%s%s", record->name, record->text);
    if (!mi_record_is(record, MI_RECORD_EXEC, "stopped"))
        return MI_CONTINUE;
    heard->stops++;
    return MI_RETURN;
}

static struct mi_connection *start(const char *const *argv, struct heard *heard)
{
    static const char *const environment[] = {"MI_SET=old", "MI_SET=new", "MI_GONE",
                                              "DEBUGINFOD_URLS=", NULL};
    struct error error;
    struct mi_connection *gdb =
        gdb_spawn(argv, environment, heard ? note_record : NULL, heard, &error);
    assert_non_null(gdb);
    return gdb;
}

static struct mi_connection *start_gdb(const char *path, struct heard *heard)
{
    return start((const char *[]){path, "-nx", "-q", "--interpreter=mi3", NULL}, heard);
}

static struct mi_connection *start_script(const char *script, struct heard *heard)
{
    return start((const char *[]){"sh", "-c", script, NULL}, heard);
}

static void assert_all_reaped(void)
{
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void assert_value(struct mi_connection *gdb, mi_token token, int64_t expected)
{
    struct mi_record *result;
    int64_t value = -1;
    assert_int_equal(mi_wait(gdb, token, patiently(), &result), MI_OK);
    assert_true(mi_int64(mi_find(result->results, "value"), &value));
    assert_int_equal(value, expected);
    mi_record_free(result);
}

/* The commands and their results are each more than a pipe holds. */
static void check_pipelining(struct mi_connection *gdb)
{
    enum {
        COMMANDS = 5000
    };
    mi_token tokens[COMMANDS];
    for (int i = 0; i < COMMANDS; i++)
        tokens[i] = mi_send(gdb, "-data-evaluate-expression %d*2", i);
    for (int i = COMMANDS - 1; i >= 0; i--)
        assert_value(gdb, tokens[i], i * 2);
    for (int i = 0; i < 500; i++)
        assert_value(gdb, mi_send(gdb, "-data-evaluate-expression %d", i), i);
}

static void check_errors(struct mi_connection *gdb)
{
    struct mi_record *result;
    assert_int_equal(mi_call(gdb, patiently(), &result, "-stack-list-frames"), MI_ERROR);
    assert_string_equal(mi_message(gdb), "No registers.");
    assert_true(mi_record_is(result, MI_RECORD_RESULT, "error"));
    mi_record_free(result);

    const char *path = "/no such/\"caf\xc3\xa9\"\\\t1";
    char *quoted = mi_quote(path);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-environment-cd %s", quoted), MI_ERROR);
    assert_non_null(strstr(mi_message(gdb), path));
    free(quoted);
}

static void check_console(struct mi_connection *gdb)
{
    char *text;
    mi_token earlier = mi_send(gdb, "-interpreter-exec console \"echo earlier\"");
    assert_int_equal(mi_console(gdb, patiently(), &text, "printf \"%%d\\nb\", %d", 7), MI_OK);
    assert_string_equal(text, "7\nb");
    free(text);
    assert_int_equal(mi_wait(gdb, earlier, 0, NULL), MI_OK);
    assert_int_equal(mi_console(gdb, patiently(), &text, "set confirm off"), MI_OK);
    assert_string_equal(text, "");
    free(text);
    assert_int_equal(mi_console(gdb, patiently(), &text, "no-such-command"), MI_ERROR);
    assert_null(text);
}

static void converse(const char *path)
{
    struct heard heard = {0};
    struct mi_connection *gdb = start_gdb(path, &heard);
    check_pipelining(gdb);
    check_errors(gdb);
    check_console(gdb);

    assert_int_equal(mi_call(gdb, patiently(), NULL, "-file-exec-file /bin/true"), MI_OK);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-exec-run"), MI_OK);
    if (heard.stops == 0)
        assert_int_equal(mi_pump(gdb, patiently(), -1), MI_OK);
    assert_int_equal(heard.stops, 1);
    assert_true(mi_close(gdb, patiently()));
    assert_all_reaped();
}

static void talks_to_gdb(void **state)
{
    (void)state;
    converse("gdb");
}

static void talks_to_the_newest_gdb(void **state)
{
    (void)state;
    const char *path = getenv("NEWEST_GDB");
    if (!path || !*path)
        skip();
    converse(path);
}

static void outlasts_a_gdb_that_goes_silent(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_gdb("gdb", NULL);
    kill(mi_pid(gdb), SIGSTOP);
    mi_token token = mi_send(gdb, "-data-evaluate-expression 1");
    int64_t deadline = briefly();
    assert_int_equal(mi_wait(gdb, token, deadline, NULL), MI_TIMEOUT);
    assert_true(mi_now() >= deadline);
    assert_int_equal(mi_call(gdb, INT64_MIN, NULL, "-data-evaluate-expression 2"), MI_TIMEOUT);
    kill(mi_pid(gdb), SIGCONT);
    assert_value(gdb, mi_send(gdb, "-data-evaluate-expression 3"), 3);
    assert_value(gdb, token, 1);

    kill(mi_pid(gdb), SIGSTOP);
    assert_false(mi_close(gdb, briefly()));
    assert_all_reaped();
}

static void outlasts_a_gdb_that_is_killed(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_gdb("gdb", NULL);
    mi_token answered = mi_send(gdb, "-data-evaluate-expression 1");
    assert_value(gdb, mi_send(gdb, "-data-evaluate-expression 2"), 2);
    kill(mi_pid(gdb), SIGKILL);
    assert_int_equal(mi_pump(gdb, patiently(), -1), MI_DIED);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-gdb-version"), MI_DIED);
    assert_string_equal(mi_message(gdb), "gdb was killed by signal 9 (Killed)");
    assert_value(gdb, answered, 1);
    assert_true(mi_close(gdb, patiently()));
    assert_all_reaped();
}

static void keeps_the_last_words_of_a_gdb_that_exits(void **state)
{
    (void)state;
    struct heard heard = {0};
    struct mi_connection *gdb = start_script("seq 50000 >&2; printf 1^done; exit 3", &heard);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-%0200000d", 0), MI_DIED);
    assert_string_equal(mi_message(gdb), "gdb exited with status 3");
    assert_string_equal(heard.last, "1^done");
    const char *errors = mi_stderr(gdb);
    assert_in_range(strlen(errors), 2000, 2048);
    assert_int_equal(strcspn(errors, "\n"), 5);
    assert_string_equal(strrchr(errors, '\n'), "\n50000");
    mi_kill(gdb);
}

static void sees_gdb_die_while_its_child_holds_the_pipes(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_script("exec 3<&0; cat <&3 & exit 4", NULL);
    assert_int_equal(mi_pump(gdb, patiently(), -1), MI_DIED);
    assert_string_equal(mi_message(gdb), "gdb exited with status 4");
    mi_kill(gdb);
}

static void keeps_deadlines_while_gdb_floods_and_never_reads(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_script("exec yes '=noise'", NULL);
    assert_int_equal(mi_call(gdb, briefly(), NULL, "-%0200000d", 0), MI_TIMEOUT);
    assert_int_equal(mi_pump(gdb, briefly(), -1), MI_TIMEOUT);
    assert_false(mi_close(gdb, briefly()));
    assert_all_reaped();
}

static void fails_on_an_endless_line(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_script("exec cat /dev/zero", NULL);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-gdb-version"), MI_FAILED);
    assert_string_equal(mi_message(gdb), "cannot parse a line from gdb: Message too long");
    mi_kill(gdb);
    assert_all_reaped();
}

static void pump_returns_when_asked_or_woken(void **state)
{
    (void)state;
    struct heard heard = {0};
    struct mi_connection *gdb =
        start_script("read a; printf '1^running\\n1^error\\n*stopped\\n'; read b", &heard);
    int wake[2];
    assert_int_equal(pipe(wake), 0);
    assert_int_equal(mi_pump(gdb, briefly(), wake[0]), MI_TIMEOUT);
    mi_token token = mi_send(gdb, "-exec-continue");
    assert_int_equal(mi_pump(gdb, patiently(), wake[0]), MI_OK);
    assert_int_equal(heard.stops, 1);
    assert_int_equal(mi_wait(gdb, token, 0, NULL), MI_OK);
    assert_int_equal(write(wake[1], "", 1), 1);
    assert_int_equal(mi_pump(gdb, patiently(), wake[0]), MI_WOKEN);
    close(wake[0]);
    close(wake[1]);
    mi_kill(gdb);
}

static void refuses_bad_commands_and_tokens(void **state)
{
    (void)state;
    struct mi_connection *gdb = start_script("read line; echo \"${line%-ok}^done\"", NULL);
    assert_int_equal(mi_send(gdb, "1-a"), 0);
    assert_int_equal(mi_call(gdb, patiently(), NULL, "-a\n-b"), MI_FAILED);
    assert_string_equal(mi_message(gdb), "a command for gdb must be one line");
    mi_token token = mi_send(gdb, "-ok");
    assert_int_equal(mi_wait(gdb, token, patiently(), NULL), MI_OK);
    assert_int_equal(mi_wait(gdb, token, patiently(), NULL), MI_FAILED);
    assert_int_equal(mi_wait(gdb, token + 1, patiently(), NULL), MI_FAILED);
    mi_kill(gdb);
}

static void says_why_gdb_cannot_run(void **state)
{
    (void)state;
    struct error error;
    assert_null(gdb_spawn((const char *[]){"no-such-gdb", NULL}, NULL, NULL, NULL, &error));
    assert_int_equal(error.code, ENOENT);
    assert_null(gdb_spawn((const char *[]){"/dev/null", NULL}, NULL, NULL, NULL, &error));
    assert_int_equal(error.code, EACCES);
    assert_all_reaped();
}

static void gdb_gets_a_session_and_environment_of_its_own(void **state)
{
    (void)state;
    setenv("MI_SET", "inherited", 1);
    setenv("MI_GONE", "inherited", 1);
    setenv("MI_GONE_NOT", "kept", 1);
    int stray = fcntl(STDERR_FILENO, F_DUPFD, 77);
    assert_int_equal(stray, 77);
    struct mi_connection *gdb = start_script("echo $MI_SET ${MI_GONE-gone} $MI_GONE_NOT >&2;"
                                             "[ ! -e /proc/$$/fd/77 ]",
                                             NULL);
    close(stray);
    assert_int_equal(getsid(mi_pid(gdb)), mi_pid(gdb));
    assert_int_equal(mi_pump(gdb, patiently(), -1), MI_DIED);
    assert_string_equal(mi_stderr(gdb), "new gone kept");
    assert_string_equal(mi_message(gdb), "gdb exited with status 0");
    mi_kill(gdb);
}

static void gdb_gets_default_signals(void **state)
{
    (void)state;
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    signal(SIGUSR1, SIG_IGN);
    struct mi_connection *gdb = start((const char *[]){"cat", NULL}, NULL);
    signal(SIGUSR1, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before, NULL);

    kill(mi_pid(gdb), SIGUSR1);
    assert_int_equal(mi_pump(gdb, patiently(), -1), MI_DIED);
    assert_non_null(strstr(mi_message(gdb), strsignal(SIGUSR1)));
    mi_kill(gdb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(talks_to_gdb),
        cmocka_unit_test(talks_to_the_newest_gdb),
        cmocka_unit_test(outlasts_a_gdb_that_goes_silent),
        cmocka_unit_test(outlasts_a_gdb_that_is_killed),
        cmocka_unit_test(keeps_the_last_words_of_a_gdb_that_exits),
        cmocka_unit_test(sees_gdb_die_while_its_child_holds_the_pipes),
        cmocka_unit_test(keeps_deadlines_while_gdb_floods_and_never_reads),
        cmocka_unit_test(fails_on_an_endless_line),
        cmocka_unit_test(pump_returns_when_asked_or_woken),
        cmocka_unit_test(refuses_bad_commands_and_tokens),
        cmocka_unit_test(says_why_gdb_cannot_run),
        cmocka_unit_test(gdb_gets_a_session_and_environment_of_its_own),
        cmocka_unit_test(gdb_gets_default_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
