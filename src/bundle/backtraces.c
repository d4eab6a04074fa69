/* The step that makes gdb.txt for a process: from its core if there is one, or else within a pause
 * budget. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "bundle/debugger.h"
#include "bundle/targets.h"
#include "gdb/commands.h"
#include "target/free_memory.h"

enum {
    DUMPS = 3,
    /* gdb's memory, as a multiple of the size of a compressed debug file. */
    MEMORY_PER_DEBUG_BYTE = 24,
};

/* After PAUSE_BUDGET no further thread's backtrace is started. At PAUSE_LIMIT gdb is killed. */
#define PAUSE_BUDGET SECOND
#define PAUSE_LIMIT (2 * SECOND)
#define LARGEST_DEBUG_FILE_WHILE_LIVE (UINT64_C(32) << 20)
#define LOAD_LIMIT (30 * SECOND)
#define CORE_LIMIT (300 * SECOND)

struct dumps {
    struct buffer text;
    int begun;
    bool has_full;
    size_t threads_left_out;
};

static bool dump_from_core(struct debugger *debugger, struct dumps *dumps, int64_t deadline,
                           struct error *error)
{
    /* By descriptor, since the versions of gdb differ on how a name is quoted here. */
    int fd = open(debugger->core, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot read the core");
    char *command = must_format("core-file /proc/%d/fd/%d", getpid(), fd);
    bool done = debugger_run(debugger, command, "gdb is opening the core", deadline, NULL, error);
    free(command);
    mi_console(debugger->session.gdb, deadline, NULL, "set language auto");
    for (int full = 0; done && full <= 1; full++) {
        buffer_printf(&dumps->text, "(gdb) thread apply all bt%s\n", full ? " full" : "");
        done = debugger_run(
            debugger, full ? "thread apply all -c bt full" : "thread apply all -c bt",
            full ? "gdb is taking bt full from the core" : "gdb is taking backtraces from the core",
            deadline, &dumps->text, error);
        dumps->begun += done && !full;
        dumps->has_full = done && full;
    }
    close(fd);
    return done;
}

/* Thread by thread, so that the budget can end a dump without ending gdb. */
static bool dump_while_paused(struct session *session, struct dumps *dumps, const char *command,
                              int64_t start, struct error *error)
{
    for (size_t i = session->events.thread_count; i-- > 0;) {
        if (clock_now() > start + PAUSE_BUDGET || interrupt_wants_stop()) {
            dumps->threads_left_out += i + 1;
            buffer_printf(&dumps->text, "\nwarning: the pause was ended with %zu thread%s left\n",
                          i + 1, text_plural(i + 1));
            break;
        }
        char *printed = NULL;
        enum mi_status status = mi_console(session->gdb, start + PAUSE_LIMIT, &printed,
                                           "with language auto -- thread apply %" PRId64 " -c %s",
                                           session->events.threads[i].number, command);
        if (!gdb_answered(status)) {
            session_fail(session, status, error);
            if (status == MI_TIMEOUT)
                error_set(error, "gdb was ended, as '%s' held the target for %.0f s", command,
                          clock_seconds(PAUSE_LIMIT));
            return error_cure(error, "with --gcore the backtraces come from the core");
        }
        buffer_append_text(&dumps->text, printed ? printed : "");
        free(printed);
    }
    return true;
}

static bool dump_once(struct session *session, struct dumps *dumps, const char *command,
                      struct error *error)
{
    int64_t start = clock_now();
    error_set(error, "the target has ended");
    if (session_pause(session, session->config.pid, error) != GDB_OK)
        return false;
    buffer_printf(&dumps->text, "%s(gdb) thread apply all %s\n", dumps->text.length ? "\n" : "",
                  command);
    return dump_while_paused(session, dumps, command, start, error) &&
           session_detach(session, error) == GDB_OK;
}

static bool wait_between_dumps(struct bundle *self, int64_t span, int taken, struct error *error)
{
    for (int64_t end = clock_now() + span; clock_now() < end && !interrupt_wants_stop();) {
        progress_show(&self->progress, taken / (DUMPS + 1.0), "gdb's backtraces, %d of %d", taken,
                      DUMPS + 1);
        clock_wait(clock_earlier(end, clock_now() + 100 * MILLISECOND), interrupt_fd());
        if (interrupt_wants_suspension())
            interrupt_suspend();
    }
    return !interrupt_wants_stop() || error_set(error, "wallprof was interrupted");
}

static bool dump_live(struct debugger *debugger, struct dumps *dumps, struct error *error)
{
    /* The dumps are one to three seconds apart, more after a longer recording. The target is paused
     * for at most a fifth of the time. */
    int64_t gap = clock_earlier(SECOND + debugger->owner->profile->meta.duration * MICROSECOND / 5,
                                3 * SECOND);
    for (int i = 0; i < DUMPS; i++) {
        int64_t before = debugger->paused;
        if (!dump_once(&debugger->session, dumps, "bt", error))
            return false;
        dumps->begun++;
        int64_t recovery = 4 * (debugger->paused - before);
        if (!wait_between_dumps(debugger->owner, i + 1 < DUMPS && gap > recovery ? gap : recovery,
                                i + 1, error))
            return false;
    }
    return dumps->has_full = dump_once(&debugger->session, dumps, "bt full", error);
}

static bool prepare(struct debugger *debugger, struct bundle *self, const struct target *target,
                    int64_t deadline, struct error *error)
{
    uint64_t largest = memory_available() / MEMORY_PER_DEBUG_BYTE;
    if (!bundle_core_of(self, target) && largest > LARGEST_DEBUG_FILE_WHILE_LIVE)
        largest = LARGEST_DEBUG_FILE_WHILE_LIVE;
    if (debugger_open(debugger, self, target, largest, deadline, error))
        return true;
    if (clock_now() < deadline)
        return false;
    debugger_close(debugger);
    return debugger_open(debugger, self, target, 0, clock_now() + LOAD_LIMIT, error);
}

static void describe(const struct debugger *debugger, const struct dumps *dumps, bool whole,
                     struct step *step)
{
    struct buffer text = {0};
    buffer_printf(&text, "%d dump%s of all threads%s", dumps->begun,
                  text_plural((uint64_t)dumps->begun), dumps->has_full ? " and bt full" : "");
    if (debugger->core)
        buffer_append_text(&text, ", from the core");
    else
        buffer_printf(&text, "; the target was paused %s, %s at most",
                      text_duration(clock_seconds(step->pause)).text,
                      text_duration(clock_seconds(debugger->longest_pause)).text);
    if (dumps->threads_left_out)
        buffer_printf(&text, "; %zu stacks are left out to keep the pauses short",
                      dumps->threads_left_out);
    if (debugger->without_debug_info.length)
        buffer_printf(&text, "; the debug info of %s was too large to load",
                      debugger->without_debug_info.data);
    if (whole)
        error_set(&step->detail, "%s", text.data);
    else
        error_context(&step->detail, "after %s", text.data);
    buffer_free(&text);
}

/* The first target's is gdb.txt, and any other's gdb.PID.txt. */
static bool add_file(struct bundle *self, const struct buffer *text, struct step *step)
{
    char name[32] = "gdb.txt";
    if (step->target != recorder_target(self->recorder))
        snprintf(name, sizeof name, "gdb.%d.txt", step->target->pid);
    bool added = bundle_add_text(self, name, text->data, text->length, &step->detail);
    self->has_backtraces |= added;
    return added;
}

enum outcome backtraces_take(struct bundle *self, struct step *step)
{
    const struct engine_config *config = &self->options.record->config;
    bool has_core = bundle_core_of(self, step->target) != NULL;
    if ((!has_core || config->server) && !bundle_can_reach(self, step->target, step))
        return OUTCOME_SKIPPED;
    if (!gdb_check_installed(config->gdb_path, &step->detail))
        return step_set_result(step, OUTCOME_SKIPPED, "%s", step->detail.cause);

    struct debugger debugger;
    struct dumps dumps = {0};
    bool whole =
        prepare(&debugger, self, step->target, clock_now() + (has_core ? CORE_LIMIT : LOAD_LIMIT),
                &step->detail) &&
        (has_core ? dump_from_core(&debugger, &dumps, clock_now() + CORE_LIMIT, &step->detail)
                  : dump_live(&debugger, &dumps, &step->detail));
    step->pause = debugger.paused;
    if (dumps.begun) {
        describe(&debugger, &dumps, whole, step);
        whole &= add_file(self, &dumps.text, step);
    }
    debugger_close(&debugger);
    buffer_free(&dumps.text);
    return whole ? OUTCOME_DONE : OUTCOME_FAILED;
}
