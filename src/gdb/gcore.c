#include "gdb/gcore.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "gdb/commands.h"
#include "gdb/core_trim.h"
#include "gdb/launch.h"
#include "gdb/resume.h"

/* How long a local core may go without growing. */
#define STALL_LIMIT (30 * SECOND)

struct dump {
    int fd, wake_fd;
    int64_t stall_limit;
    struct core_plan plan;
};

static bool open_dump(struct dump *dump, const char *path, struct error *error)
{
    dump->fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    return dump->fd >= 0 || error_errno(error, "cannot open %s", path);
}

/* `status` is the outcome so far. Call it once the target runs again, as trimming takes time. */
static bool close_dump(struct dump *dump, enum gdb_status status, struct error *error)
{
    if (status == GDB_TARGET_ENDED)
        error_set(error, "the target has ended");
    bool written = status == GDB_OK && core_trim(dump->fd, &dump->plan, error);
    free(dump->plan.untouched);
    close(dump->fd);
    return written;
}

/* Older gdbs read every byte of a reservation, which takes hours and builds page tables in the
 * target. They do not read what is marked as write-only, and leave a hole in the file instead. */
static enum mi_status mark_unreadable(struct mi_connection *gdb, const struct core_plan *plan)
{
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    enum mi_status status = mi_console(gdb, deadline, NULL, "set mem inaccessible-by-default off");
    for (size_t i = 0; status == MI_OK && i < plan->untouched_count; i++)
        status = mi_console(gdb, deadline, NULL, "mem %#" PRIx64 " %#" PRIx64 " wo",
                            plan->untouched[i].start, plan->untouched[i].end);
    return status;
}

/* The target must be paused. With MI_ERROR it sets `error`. */
static enum mi_status run_gcore(struct mi_connection *gdb, const struct events *events,
                                const struct dump *dump, struct error *error)
{
    enum mi_status status = mark_unreadable(gdb, &dump->plan);
    if (status == MI_OK && clock_wait(0, dump->wake_fd))
        return MI_WOKEN;
    if (status == MI_OK)
        status = gdb_write_file(gdb, "gcore", dump->fd, dump->stall_limit, dump->wake_fd);
    if (!gdb_answered(status))
        return status;
    if (status == MI_ERROR || events->core_is_damaged) {
        error_set(error, "gdb could not write it: %s",
                  status == MI_ERROR ? mi_message(gdb) : "the disk may be full");
        status = MI_ERROR;
    }
    mi_console(gdb, clock_now() + ANSWER_LIMIT, NULL, "delete mem");
    return status;
}

static enum gdb_status dump_and_detach(struct session *session, struct dump *dump,
                                       struct error *error)
{
    dump->plan = process_core_plan(session->config.pid);
    enum mi_status status = run_gcore(session->gdb, &session->events, dump, error);
    if (status == MI_WOKEN) {
        error_set(error, "interrupted");
        session_abort(session, error);
        return GDB_FAILED;
    }
    if (!gdb_answered(status))
        return session_fail(session, status, error);
    struct error ignored;
    session_detach(session, &ignored);
    return status == MI_OK ? GDB_OK : GDB_FAILED;
}

bool gcore_of_session(struct session *session, const char *path, int wake_fd, struct error *error)
{
    struct dump dump = {.wake_fd = wake_fd, .stall_limit = STALL_LIMIT};
    if (!open_dump(&dump, path, error))
        return false;
    enum gdb_status status = session_pause(session, session->config.pid, error);
    if (status == GDB_OK)
        status = dump_and_detach(session, &dump, error);
    return close_dump(&dump, status, error);
}

bool gcore_of_process(const struct gdb_config *config, const char *path, int wake_fd,
                      struct error *error)
{
    if (!gdb_check_installed(config->path, error))
        return false;
    struct session session;
    bool written = session_open(&session, config, NULL, error) &&
                   gcore_of_session(&session, path, wake_fd, error);
    session_close(&session);
    return written;
}

static enum gdb_status dump_and_detach_remote(struct gdbserver *server, struct dump *dump,
                                              struct error *error)
{
    enum mi_status status = gdbserver_read(server, "/proc/%d/smaps", server->config.pid);
    /* coredump_filter is not needed: it is harmless to mark a mapping that gdb leaves out. */
    dump->plan = core_plan_from_smaps(buffer_text(&server->text), ULONG_MAX);
    if (gdb_answered(status))
        status = run_gcore(server->gdb, &server->events, dump, error);
    return gdbserver_resume(server, status, error) && status == MI_OK ? GDB_OK : GDB_FAILED;
}

bool gcore_of_remote(struct gdbserver *server, const char *path, int wake_fd, struct error *error)
{
    struct dump dump = {.wake_fd = wake_fd, .stall_limit = GDBSERVER_LIMIT};
    if (!open_dump(&dump, path, error))
        return false;
    enum gdb_status status = gdbserver_pause(server, error);
    if (status == GDB_OK)
        status = dump_and_detach_remote(server, &dump, error);
    return close_dump(&dump, status, error);
}
