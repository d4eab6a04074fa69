#include "gdb/gcore.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gdb/core_trim.h"
#include "gdb/resume.h"

/* How long a core may go without growing. */
#define STALL_LIMIT (30 * SECOND)

/* Older gdbs read every byte of a reservation, which takes hours and builds page tables in the
 * target. They do not read what is marked as write-only, and leave a hole in the file instead. */
static enum mi_status fence_off(struct mi_connection *gdb, const struct core_plan *plan)
{
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    enum mi_status status = mi_console(gdb, deadline, NULL, "set mem inaccessible-by-default off");
    for (size_t i = 0; status == MI_OK && i < plan->untouched_count; i++)
        status = mi_console(gdb, deadline, NULL, "mem %#" PRIx64 " %#" PRIx64 " wo",
                            plan->untouched[i].start, plan->untouched[i].end);
    return status;
}

static enum mi_status run_gcore(struct mi_connection *gdb, int fd, int wake_fd)
{
    /* By descriptor, so that the file keeps its mode, and its name needs no quoting. */
    mi_token token =
        mi_send(gdb, "-interpreter-exec console \"gcore /proc/%d/fd/%d\"", getpid(), fd);
    off_t size = 0;
    enum mi_status status = MI_TIMEOUT;
    for (int64_t grown = clock_now(); status == MI_TIMEOUT && clock_now() - grown < STALL_LIMIT;) {
        if (clock_wait(0, wake_fd))
            return MI_WOKEN;
        status = mi_wait(gdb, token, clock_now() + 50 * MILLISECOND, NULL);
        struct stat file;
        if (fstat(fd, &file) == 0 && file.st_size + file.st_blocks != size) {
            size = file.st_size + file.st_blocks;
            grown = clock_now();
        }
    }
    return status;
}

static enum engine_status dump_while_paused(struct session *session, const struct core_plan *plan,
                                            int fd, int wake_fd, struct error *error)
{
    enum mi_status status = fence_off(session->gdb, plan);
    if (status == MI_OK)
        status = run_gcore(session->gdb, fd, wake_fd);
    if (status == MI_WOKEN) {
        error_set(error, "interrupted");
        session_abort(session, error);
        return ENGINE_FAILED;
    }
    if (status != MI_OK && status != MI_ERROR)
        return session_fail(session, status, error);

    bool whole = status == MI_OK && !session->events.core_is_damaged;
    if (!whole)
        error_set(error, "gdb could not write it: %s",
                  status == MI_ERROR ? mi_message(session->gdb) : "the disk may be full");
    mi_console(session->gdb, clock_now() + ANSWER_LIMIT, NULL, "delete mem");
    struct error ignored;
    session_detach(session, &ignored);
    return whole ? ENGINE_OK : ENGINE_FAILED;
}

bool gcore_write(struct session *session, const char *path, int wake_fd, struct error *error)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return error_errno(error, "cannot open %s", path);
    struct core_plan plan = {0};
    enum engine_status status = session_pause(session, session->pid, error);
    if (status == ENGINE_OK) {
        plan = process_core_plan(session->pid);
        status = dump_while_paused(session, &plan, fd, wake_fd, error);
    }
    if (status == ENGINE_TARGET_ENDED)
        error_set(error, "the target has ended");
    bool written = status == ENGINE_OK && core_trim(fd, &plan, error);
    free(plan.untouched);
    close(fd);
    return written;
}
