#include "bundle/bundle.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/outfile.h"
#include "base/text.h"
#include "bundle/archive.h"
#include "bundle/targets.h"
#include "format/format.h"
#include "record/metadata.h"

#define CORE_STEP "core"

enum {
    /* Each process's backtraces take some seconds, and pause it four times. */
    MOST_BACKTRACED = 4,
};

static bool save_as(struct bundle *self, const char *name, struct error *error)
{
    struct view view;
    if (!view_open(&view, self->profile, NULL, &(struct view_options){.runnable = true}, error))
        return false;
    char *path = bundle_file_path(self, name);
    bool saved =
        format_save(format_for_path(name), &view, &(struct report_options){0}, path, error);
    if (saved)
        bundle_add_file(self, name);
    free(path);
    view_close(&view);
    return saved;
}

static enum outcome save_profile(struct bundle *self, struct step *step)
{
    step->duration = self->profile->meta.duration * MICROSECOND;
    step->pause = self->profile->meta.pauses.total * MICROSECOND;
    if (profile_weight(self->profile) <= 0)
        return step_set_result(step, OUTCOME_FAILED, "no samples were taken");
    if (!save_as(self, BUNDLE_PROFILE, &step->detail))
        return OUTCOME_FAILED;
    char *summary = metadata_summary(self->profile, recorder_stops_whole_process(self->recorder));
    step_set_result(step, OUTCOME_DONE, "%s", summary);
    free(summary);
    return OUTCOME_DONE;
}

static enum outcome draw_flame_graph(struct bundle *self, struct step *step)
{
    if (profile_weight(self->profile) <= 0)
        return step_set_result(step, OUTCOME_SKIPPED, "there are no samples to draw");
    if (!save_as(self, "flamegraph.svg", &step->detail))
        return OUTCOME_FAILED;
    return step_set_result(step, OUTCOME_DONE, "open it in a browser");
}

static enum outcome write_core(struct bundle *self, struct step *step)
{
    const struct bundle_options *options = self->options;
    if (!options->core)
        return step_set_result(step, OUTCOME_SKIPPED, "--gcore was not given");
    struct core core = *options->core;
    if (!options->record->config.server && !core_check_alive(&core, &step->detail))
        return step_set_result(step, OUTCOME_SKIPPED, "the target has ended");
    snprintf(self->core_name, sizeof self->core_name, "core.%d", core.pid);
    char *path = core.path ? must_strdup(core.path) : bundle_file_path(self, self->core_name);
    core.path = path;
    if (!core_write(self->recorder, &options->record->config, &core, self->core_name, &step->pause,
                    &step->detail)) {
        free(path);
        return OUTCOME_FAILED;
    }
    self->core = path;
    struct stat status = {0};
    stat(path, &status);
    return step_set_result(step, OUTCOME_DONE, "%s, %s", self->core_name,
                           text_size((uint64_t)status.st_size).text);
}

/* perf goes before the steps that pause the target, and so change how it behaves. */
static const struct step_kind {
    const char *name;
    enum outcome (*run)(struct bundle *self, struct step *step);
    bool instant; /* so it runs even after Ctrl-C, and its success is not reported */
    bool samples; /* so -n 0 leaves it out */
    enum bundle_skip skip;
} step_kinds[] = {
    {"profile", save_profile, .instant = true, .samples = true},
    {"flamegraph", draw_flame_graph, .instant = true, .samples = true, .skip = SKIP_FLAME_GRAPH},
    {"perf", perf_record_step, .samples = true, .skip = SKIP_PERF},
    {"perf_report", perf_report_step, .samples = true, .skip = SKIP_PERF_REPORT},
    {CORE_STEP, write_core, .skip = SKIP_CORE},
};
static const struct step_kind backtraces_kind = {"backtraces", backtraces_take,
                                                 .skip = SKIP_BACKTRACES};

static void report_step(const struct bundle *self, const struct step_kind *kind,
                        const struct step *step)
{
    bool is_core = kind->run == write_core;
    if (step->outcome == OUTCOME_DONE && !kind->instant && !is_core &&
        !self->options->record->quiet)
        message("%s: %s", step_title(self, step).text, step->detail.cause);
    if (step->outcome == OUTCOME_DONE || (is_core && !self->options->core))
        return;
    message("%s %s: %s", step_title(self, step).text, outcome_name(step->outcome),
            step->detail.cause);
    if (step->detail.cure[0])
        message("%s", step->detail.cure);
}

static void run_step(struct bundle *self, const struct step_kind *kind, const struct target *target)
{
    struct step step = {.name = kind->name, .target = target};
    int64_t start = clock_now();
    if (interrupt_wants_suspension())
        interrupt_suspend();
    if (kind->skip & self->options->skip) {
        step.outcome = step_set_result(&step, OUTCOME_SKIPPED, "--bundle-skip leaves it out");
    } else if (kind->samples && self->options->core_only) {
        step.outcome = step_set_result(&step, OUTCOME_SKIPPED, "-n 0 asks for no samples");
    } else if (interrupt_wants_stop() && !kind->instant) {
        step.outcome = step_set_result(&step, OUTCOME_SKIPPED, "wallprof was interrupted");
    } else {
        step.outcome = kind->run(self, &step);
        if (step.outcome == OUTCOME_FAILED && !kind->instant && interrupt_wants_stop())
            step.outcome = OUTCOME_INTERRUPTED;
        progress_erase(&self->progress);
        report_step(self, kind, &step);
    }
    step.duration += clock_now() - start;
    ARRAY_PUSH(self->steps, self->step_count, self->step_capacity, step);
}

static void note_left_out(struct bundle *self, size_t count, const char *pids)
{
    struct step step = {.name = backtraces_kind.name};
    step.outcome = step_set_result(&step, OUTCOME_SKIPPED, "%zu more process%s left out: %s", count,
                                   count == 1 ? " is" : "es are", pids);
    error_cure(&step.detail, "for one of those, make a bundle with -p and its pid");
    report_step(self, &backtraces_kind, &step);
    ARRAY_PUSH(self->steps, self->step_count, self->step_capacity, step);
}

/* A pause fails a kernel worker's request, so only the first target is paused in spite of one. */
static void take_backtraces(struct bundle *self)
{
    const struct target *first = recorder_target(self->recorder);
    size_t taken = 0, left_out = 0;
    if (!self->has_several || bundle_target_lives(self, first) || bundle_core_of(self, first)) {
        run_step(self, &backtraces_kind, first);
        taken++;
    }
    struct buffer pids = {0};
    struct target_list live = bundle_live_targets(self);
    for (size_t i = 0; i < live.count; i++) {
        const struct target *target = live.targets[i];
        if (target == first)
            continue;
        if (taken < MOST_BACKTRACED && !process_find_kernel_worker(target->pid)) {
            run_step(self, &backtraces_kind, target);
            taken++;
        } else {
            buffer_printf(&pids, "%s%d", left_out++ ? "," : "", target->pid);
        }
    }
    if (left_out)
        note_left_out(self, left_out, pids.data);
    else if (!taken)
        run_step(self, &backtraces_kind, first);
    buffer_free(&pids);
    free(live.targets);
}

static void drop_core(struct bundle *self, const struct error *why)
{
    message("the core is left out of the bundle: %s", why->cause);
    if (!self->options->core->path)
        unlink(self->core);
    free(self->core);
    self->core = NULL;
    for (struct step *step = self->steps; step < self->steps + self->step_count; step++)
        if (strcmp(step->name, CORE_STEP) == 0)
            step->outcome =
                step_set_result(step, interrupt_wants_stop() ? OUTCOME_INTERRUPTED : OUTCOME_FAILED,
                                "it was written, but not packed: %s", why->cause);
}

/* Frees `text`. */
static bool add_text(struct bundle *self, const char *name, char *text, struct error *error)
{
    bool added = bundle_add_text(self, name, text, strlen(text), error);
    free(text);
    return added;
}

static bool write_archive(struct bundle *self, struct error *error)
{
    struct outfile file;
    if (!outfile_open(&file, self->options->path, 0600, error))
        return false;
    struct archive_job job = {
        .fd = fileno(file.stream),
        .name = self->options->path,
        .folder = self->folder,
        .members = (const char *const *)self->members,
        .member_count = self->member_count,
        .core_name = self->core_name,
        .core_path = self->core,
        /* Only a file can be begun again without the core. */
        .wake_fd = self->core && file.temporary ? interrupt_fd() : -1,
        .progress = &self->progress,
    };
    bool packed = archive_pack(&job, error);
    progress_erase(&self->progress);
    if (packed)
        return outfile_commit(&file, error);
    outfile_discard(&file);
    return false;
}

static bool is_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static bool pack_what_fits(struct bundle *self, struct error *error)
{
    if (interrupt_wants_stop())
        message("interrupted, so packing what is done%s",
                self->core ? "; Ctrl-C again leaves out the core" : "");
    for (;;) {
        interrupt_reset();
        if (add_text(self, "summary.txt", summary_text(self), error) &&
            add_text(self, "manifest.json", manifest_text(self), error) &&
            write_archive(self, error))
            return true;
        if (interrupt_wants_suspension() && !interrupt_wants_stop())
            interrupt_suspend();
        else if (self->core && is_file(self->options->path))
            drop_core(self, error);
        else
            return error_context(error, "cannot write the bundle %s", self->options->path);
    }
}

static void report_bundle(const struct bundle *self)
{
    struct stat status;
    const char *path = self->options->path;
    if (!self->options->record->quiet && is_file(path) && stat(path, &status) == 0)
        message("wrote %s (%s)", self->options->record->is_via_server ? "the bundle" : path,
                text_size((uint64_t)status.st_size).text);
    if (summary_holds_memory(self))
        message("%s", SECRETS_WARNING);
}

bool bundle_make(const struct bundle_options *options, struct recorder *recorder,
                 const struct profile *profile, struct error *error)
{
    /* Beside the bundle: /tmp may be memory, which the target needs. */
    char *parent =
        is_file(options->path) ? path_folder(options->path) : must_strdup(path_temporary_folder());
    size_t target_count = 0;
    recorder_targets(recorder, &target_count);
    struct bundle self = {
        .options = options,
        .recorder = recorder,
        .profile = profile,
        .has_several = target_count > 1,
        .folder = scratch_create(parent, error),
    };
    free(parent);
    if (!self.folder)
        return false;

    progress_begin(&self.progress, !options->record->quiet && !options->record->shares_terminal);
    for (size_t i = 0; i < COUNT_OF(step_kinds); i++)
        run_step(&self, &step_kinds[i], NULL);
    take_backtraces(&self);
    bool packed = options->core_only && !self.core
                      ? error_set(error, "there is no core, so no bundle is written")
                      : pack_what_fits(&self, error);
    progress_end(&self.progress);
    if (packed)
        report_bundle(&self);

    free(self.core);
    for (size_t i = 0; i < self.member_count; i++)
        free(self.members[i]);
    free(self.members);
    free(self.steps);
    free(self.gdb_version);
    free(self.perf_version);
    scratch_remove(self.folder);
    return packed;
}
