#include "gdb/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "gdb/version.h"

static const struct setting {
    const char *command;
    bool essential; /* a gdb that refuses one is not let near the target */
} settings[] = {
    {"set confirm off", true},
    {"set mi-async on", true},
    {"set language c", true},
    {"set auto-load off", true},
    /* gdb's RLIMIT_CORE is 0 as well. */
    {"maint set internal-error corefile no", false},
    /* Missing before gdb 12, where an empty DEBUGINFOD_URLS does the same. */
    {"set debuginfod enabled off", false},

    /* gdb would plant a breakpoint in ld.so, which kills the target once gdb is gone. */
    {"set may-insert-breakpoints off", true},
    {"set may-write-memory off", true},

    /* gdb must open no file by itself: it gets stub ELF files. */
    {"set sysroot /dev/null", true},
    {"set debug-file-directory /dev/null", true},
    {"set auto-solib-add off", true},
    /* Missing from a gdb that cannot use libthread_db. */
    {"set libthread-db-search-path /dev/null", false},

    /* Signals go straight through, but for those that stop a process: gdb would undo that stop.
     * "all" leaves out SIGINT, and SIGTRAP, which would kill forked children if it were passed. */
    {"handle all nostop noprint pass", true},
    {"handle SIGINT nostop noprint pass", true},
    {"handle SIGTSTP SIGTTIN SIGTTOU stop print pass", true},
    {"handle SIGSTOP stop print nopass", true},

    {"set backtrace past-main on", true},
    {"set backtrace past-entry on", true},
    {"set print frame-arguments none", true},
};

static void explain(const char *program, struct mi_connection *gdb, enum mi_status status,
                    const char *command, struct error *error)
{
    const char *complaint = mi_stderr(gdb);
    const char *last_line = strrchr(complaint, '\n');
    if (status == MI_ERROR)
        error_set(error, "%s refuses '%s': %s", program, command, mi_message(gdb));
    else if (status == MI_TIMEOUT)
        error_set(error, "%s does not answer as gdb does", program);
    else
        error_set(error, "cannot use %s: %s%s%s", program, mi_message(gdb), *complaint ? ": " : "",
                  last_line ? last_line + 1 : complaint);
    error_cure(error, "name a working gdb, version " OLDEST_GDB_VERSION
                      " or later, with -g; or use --engine native");
    if (status == MI_ERROR)
        gdb_blame_old_version(gdb, error);
}

bool gdb_check_installed(const char *path, struct error *error)
{
    char *found = child_find_program(path ? path : "gdb");
    free(found);
    if (found)
        return true;
    if (path)
        error_set(error, "there is no gdb to run at %s", path);
    else
        error_set(error, "no gdb is installed, or none is on PATH");
    return error_cure(error, "install gdb, or name one with -g");
}

struct mi_connection *gdb_spawn(const char *const *argv, const char *const *environment,
                                mi_listener *listener, void *context, struct error *error)
{
    int input[2];
    if (pipe2(input, O_CLOEXEC) != 0) {
        error_errno(error, "cannot run %s", argv[0]);
        return NULL;
    }
    fcntl(input[1], F_SETFL, O_NONBLOCK);
    struct child_options options = {
        .argv = argv,
        .environment = environment,
        .input = input[0],
        .output = CHILD_PIPE,
        .errors = CHILD_PIPE,
        .group = CHILD_OWN_SESSION,
        .closes_other_fds = true,
        /* During an attach, gdb turns SIGINT or SIGTERM into a SIGINT for the target. SIGPIPE would
           end it without a detach. */
        .blocked = (const int[]){SIGINT, SIGTERM, SIGPIPE, 0},
        /* gdb keeps symbol files open, up to an eighth of its limit, and aborts when it then gives
           select() a descriptor past FD_SETSIZE. */
        .max_open_files = FD_SETSIZE,
    };
    struct child child;
    if (!child_spawn(&child, &options, error)) {
        close(input[0]);
        close(input[1]);
        return NULL;
    }
    struct mi_process process = {child.pid, input[1], child.output, child.errors, input[0]};
    struct mi_connection *gdb = mi_connect(&process, listener, context);
    if (!gdb)
        exit_out_of_memory();
    return gdb;
}

struct mi_connection *gdb_launch(const char *path, struct events *events, struct error *error)
{
    const char *program = path ? path : "gdb";
    const char *argv[] = {program, "-nx", "-q", "--interpreter=mi", NULL};
    const char *environment[] = {"DEBUGINFOD_URLS=", "LC_ALL=C", NULL};
    struct mi_connection *gdb = gdb_spawn(argv, environment, events_listen, events, error);
    if (!gdb)
        return NULL;
    /* A crashing gdb should not drop a core of its own in the user's folder. */
    prlimit(mi_pid(gdb), RLIMIT_CORE, &(struct rlimit){0}, NULL);

    int64_t deadline = clock_now() + 15 * SECOND;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        enum mi_status status = mi_console(gdb, deadline, NULL, "%s", settings[i].command);
        if (status != MI_OK && (status != MI_ERROR || settings[i].essential)) {
            explain(program, gdb, status, settings[i].command, error);
            mi_kill(gdb);
            return NULL;
        }
    }
    return gdb;
}
