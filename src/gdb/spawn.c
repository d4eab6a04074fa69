#include "gdb/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/select.h>
#include <unistd.h>

#include "base/child.h"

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
