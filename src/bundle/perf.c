/* The steps that run the installed perf. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "bundle/targets.h"

/* Each sample copies a stack, so this is 0.8 MB a second for each busy thread. perf's default rate
 * is 80 times that. */
#define RATE "49"
#define STACK_BYTES "16384"
#define LARGEST_DATA (256 << 20)
#define MOST_TRIES 3
#define LONGEST_RECORDING (10 * SECOND)
#define START_AND_END_LIMIT (20 * SECOND)
#define REPORT_LIMIT (60 * SECOND)

struct job {
    const char *const *argv;
    struct buffer *output;   /* gets what perf prints; or NULL */
    const char *label;       /* for the progress bar */
    int64_t expected, limit; /* nanoseconds; `expected` is 0 if unknown */
    const char *growing;     /* a file that must not outgrow LARGEST_DATA; or NULL */
};

static off_t size_of(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_size : 0;
}

/* perf's errors are many lines long. The first two give the cause. */
static void explain_exit(int errors, int status, struct error *error)
{
    char *text = child_captured(errors);
    bool forbidden = strstr(text, "perf_event_paranoid") != NULL;
    struct buffer summary = {0};
    char *rest = text;
    for (int taken = 0; taken < 2 && rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line && strcmp(line, "Error:") != 0)
            buffer_printf(&summary, "%s%s", taken++ ? " " : ": ", line);
    }
    error_set(error, "perf ended with status %d%s", status, buffer_text(&summary));
    if (forbidden)
        error_cure(error, "perf needs CAP_PERFMON, or a lower kernel.perf_event_paranoid");
    buffer_free(&summary);
    free(text);
}

/* Returns whether perf ended by itself. */
static bool wait_for_perf(struct bundle *self, const struct job *job, pid_t perf, int *status)
{
    int64_t start = clock_now();
    while (!child_wait(perf, clock_now() + 50 * MILLISECOND, -1, status)) {
        int64_t elapsed = clock_now() - start;
        if (interrupt_wants_stop() || elapsed > job->limit || size_of(job->growing) > LARGEST_DATA)
            return false;
        if (interrupt_wants_suspension())
            interrupt_suspend();
        progress_show(&self->progress, job->expected ? (double)elapsed / (double)job->expected : -1,
                      "%s, %.0f s", job->label, clock_seconds(elapsed));
    }
    return true;
}

static bool run(struct bundle *self, const struct job *job, struct error *error)
{
    struct child perf;
    struct child_options options = {.argv = job->argv,
                                    .input = CHILD_NULL,
                                    .output = job->output ? CHILD_CAPTURE : CHILD_NULL,
                                    .errors = CHILD_CAPTURE,
                                    .group = CHILD_OWN_SESSION};
    if (!child_spawn(&perf, &options, error))
        return false;
    int status = -1;
    if (!wait_for_perf(self, job, perf.pid, &status)) {
        /* On SIGINT, perf record finishes its file. */
        status = child_stop(perf.pid, job->growing ? SIGINT : SIGKILL, 5 * SECOND);
        status = status == 128 + SIGKILL ? -1 : 0;
        if (interrupt_wants_stop())
            error_set(error, "wallprof was interrupted");
        else
            error_set(error, "perf was not done after %.0f s", clock_seconds(job->limit));
    } else if (status != 0) {
        explain_exit(perf.errors, status, error);
    }
    if (status != 0)
        kill(-perf.pid, SIGKILL);
    else if (job->output && lseek(perf.output, 0, SEEK_SET) == 0)
        buffer_read_fd(job->output, perf.output);
    child_close(&perf);
    return status == 0;
}

/* The first line that perf prints, or NULL. The caller frees it. */
static char *query(struct bundle *self, const char *const *argv)
{
    struct error ignored;
    struct buffer text = {0};
    run(self, &(struct job){argv, &text, "asking perf", .limit = 5 * SECOND}, &ignored);
    char *line = text.length ? must_strndup(text.data, strcspn(text.data, "\n")) : NULL;
    buffer_free(&text);
    return line;
}

static enum outcome record_into(struct bundle *self, const char *pids, const char *path,
                                struct step *step)
{
    int64_t span = clock_earlier(self->profile->meta.duration * MICROSECOND, LONGEST_RECORDING);
    span = span < SECOND ? SECOND : span / SECOND * SECOND;
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%.0f", clock_seconds(span));
    static const char graphs[] = "dwarf," STACK_BYTES;
    /* Given no event, perf counts cycles, or cpu-clock where it cannot. With the sleep it ends even
     * if wallprof is killed. */
    const char *argv[] = {"perf",         "record", "--no-buildid-cache",
                          "--call-graph", graphs,   "-F",
                          RATE,           "-p",     pids,
                          "-o",           path,     "--",
                          "sleep",        seconds,  NULL};
    struct job job = {argv, NULL, "perf is recording", span, span + START_AND_END_LIMIT, path};
    int64_t start = clock_now();
    if (!run(self, &job, &step->detail))
        return OUTCOME_FAILED;
    if (!size_of(path))
        return step_set_result(step, OUTCOME_FAILED, "perf wrote nothing");
    bundle_add_file(self, "perf.data");
    if (interrupt_wants_stop())
        return step_set_result(step, OUTCOME_INTERRUPTED,
                               "perf.data has what was recorded until then");

    span = clock_earlier(span, clock_now() - start);
    char *event = query(self, (const char *[]){"perf", "evlist", "-i", path, NULL});
    step_set_result(step, OUTCOME_DONE, "%.0f s of %s at " RATE " Hz with DWARF call graphs, %s",
                    clock_seconds(span), event ? event : "CPU time",
                    text_size((uint64_t)size_of(path)).text);
    free(event);
    return OUTCOME_DONE;
}

/* With commas between them; empty if none lives. The caller frees it. */
static char *list_live_pids(const struct bundle *self)
{
    struct buffer pids = {0};
    struct target_list live = bundle_live_targets(self);
    for (size_t i = 0; i < live.count; i++)
        buffer_printf(&pids, "%s%d", i ? "," : "", live.targets[i]->pid);
    free(live.targets);
    return buffer_take(&pids);
}

/* perf refuses the whole list if one of them has just ended, so it is then given the rest. */
static enum outcome record_live_targets(struct bundle *self, const char *path, struct step *step)
{
    enum outcome outcome = step_set_result(step, OUTCOME_SKIPPED, "the target has ended");
    char *pids = list_live_pids(self);
    for (int tries = 0; *pids && tries < MOST_TRIES; tries++) {
        outcome = record_into(self, pids, path, step);
        char *tried = pids;
        pids = list_live_pids(self);
        bool some_ended = strcmp(pids, tried) != 0;
        free(tried);
        if (outcome != OUTCOME_FAILED || !some_ended || interrupt_wants_stop())
            break;
    }
    free(pids);
    return outcome;
}

enum outcome perf_record_step(struct bundle *self, struct step *step)
{
    if (!self->has_several && !bundle_can_reach(self, recorder_target(self->recorder), step))
        return OUTCOME_SKIPPED;
    char *program = child_find_program("perf");
    free(program);
    if (!program)
        return step_set_result(step, OUTCOME_SKIPPED, "no perf is installed, or none is on PATH");
    self->perf_version = query(self, (const char *[]){"perf", "--version", NULL});

    char *path = bundle_file_path(self, "perf.data");
    enum outcome outcome = record_live_targets(self, path, step);
    free(path);
    return outcome;
}

enum outcome perf_report_step(struct bundle *self, struct step *step)
{
    if (self->steps[self->step_count - 1].outcome != OUTCOME_DONE)
        return step_set_result(step, OUTCOME_SKIPPED, "there is no perf.data");
    char *data = bundle_file_path(self, "perf.data");
    /* For inline frames perf would run addr2line, which takes minutes over large debug info. */
    const char *argv[] = {"perf", "report", "--stdio", "--header", "--no-inline", "-i", data, NULL};
    struct buffer text = {0};
    struct job job = {argv, &text, "perf is reporting", .limit = REPORT_LIMIT};
    bool added =
        run(self, &job, &step->detail) &&
        bundle_add_text(self, "perf_report", buffer_text(&text), text.length, &step->detail);
    struct quantity size = text_size(text.length);
    buffer_free(&text);
    free(data);
    return added ? step_set_result(step, OUTCOME_DONE, "%s of text", size.text) : OUTCOME_FAILED;
}
