#include "cli/recording.h"

#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "bundle/bundle.h"
#include "cli/live.h"
#include "core/core.h"
#include "report/locks.h"
#include "target/access.h"
#include "via/server.h"

bool recording_fail(struct recording *recording, const struct error *error)
{
    error_report(error);
    recording->failed = true;
    return false;
}

/* The default names hold the pid, which may be known only once the recorder is open. */
static void set_pid(struct recording *recording, pid_t pid)
{
    const struct options *options = recording->options;
    recording->record.config.pid = recording->offer.pid = pid;
    if (options->live && !options->bundle && !options->output) {
        free(recording->live_output);
        recording->output.path = recording->live_output = must_format("wallprof-%d.data", pid);
        recording->output.format = format_for_path(recording->live_output);
    }
    free(recording->core_path);
    recording->core_path = options_core_path(options, pid);
}

bool recording_prepare(struct recording *recording)
{
    struct error error;
    const struct engine_config *config = &recording->record.config;
    recording->output = output_from_options(recording->options);
    set_pid(recording, config->pid);
    bool ready = (!recording->options->live || live_check(&error)) &&
                 output_check(&recording->output, &error) &&
                 output_load_base(&recording->output, &error) &&
                 (!config->pid || config->server || access_check(config->pid, &error)) &&
                 (!recording->core_path || core_check(config, recording->core_path, &error));
    return ready || recording_fail(recording, &error);
}

bool recording_open(struct recording *recording)
{
    struct error error;
    if (!interrupt_catch(&error) ||
        !(recording->recorder = recorder_open(&recording->record, &error)))
        return recording_fail(recording, &error);
    set_pid(recording, recorder_pid(recording->recorder));
    return true;
}

static bool has_samples(const struct recording *recording)
{
    return recording->profile && profile_weight(recording->profile) > 0;
}

/* A deadlock is reported even without --locks. */
static void report_deadlocks_found(const struct recording *recording)
{
    struct deadlock_list list = deadlocks_find(recording->profile);
    for (size_t i = 0; i < list.count; i++) {
        char *text = deadlock_text(recording->profile, &list.deadlocks[i]);
        message("%s", text);
        free(text);
    }
    if (list.count && !recording->options->locks)
        message("--locks shows where each of them waits");
    deadlocks_free(&list);
}

/* The backup is saved again with the symbol tables' names, since some of the target's files can be
 * found only while it lives. */
static void symbolize(struct recording *recording)
{
    const struct profile *unnamed = recorder_finish(recording->recorder);
    if (profile_weight(unnamed) > 0) {
        if (recording->record.on_behalf)
            recording->backup.path = server_backup_path(recording->output.path);
        backup_save(&recording->backup, unnamed);
        struct profile *partly_named = recorder_name(recording->recorder, true);
        backup_save(&recording->backup, partly_named);
        profile_free(partly_named);
    }
    recording->profile = recorder_name(recording->recorder, false);
}

bool recording_sample(struct recording *recording)
{
    struct error error;
    if (!(recording->options->live
              ? live_run(recording->options, recording->recorder, recording->output.base, &error)
              : recorder_run(recording->recorder, NULL, &error))) {
        recording_fail(recording, &error);
        recorder_note_failure(recording->recorder, &error);
    }
    symbolize(recording);
    if (!has_samples(recording))
        return false;
    recorder_print_summary(recording->recorder, recording->profile);
    report_deadlocks_found(recording);
    return true;
}

void recording_explain_no_samples(struct recording *recording)
{
    struct error error;
    const struct thread_filter *filter = &recording->record.threads;
    if (recording->failed)
        return;
    if (recording->profile->meta.rounds && (filter->match || filter->exclude)) {
        error_set(&error, "no samples were taken: -m and -x left no thread");
        error_cure(&error, "ps -T -p %d shows the threads' names", recording->profile->meta.pid);
    } else {
        error_set(&error, "no samples were taken: %s first",
                  interrupt_wants_stop() ? "wallprof was interrupted" : "the target ended");
    }
    recording_fail(recording, &error);
}

/* Unfinished names can be finished only from addresses, which most formats lack. */
static void end_backup(struct recording *recording)
{
    bool unfinished = recording->profile->traits & NAMING_UNFINISHED;
    backup_end(&recording->backup,
               unfinished && !recording->offer.declined && !recording->record.on_behalf);
}

static void write_output(struct recording *recording)
{
    struct error error;
    if (!has_samples(recording))
        return;
    recording->written = true;
    if (!output_write_recording(&recording->output, recording->profile, &recording->offer,
                                &error)) {
        recording_fail(recording, &error);
        output_write_fallback(recording->profile, &recording->backup);
    } else if (recording->live_output) {
        message("saved in %s", recording->live_output);
    }
    if (recording->output.path || !recording->options->bundle)
        end_backup(recording);
}

static void write_core(struct recording *recording)
{
    struct error error;
    int64_t pause = 0;
    const char *name = recording->record.on_behalf ? "the core" : recording->core_path;
    if (interrupt_wants_stop())
        message("interrupted, so no core is written");
    else if (!core_write(recording->recorder, &recording->record.config, recording->core_path, name,
                         &pause, &error))
        recording_fail(recording, &error);
}

static void make_bundle(struct recording *recording)
{
    struct error error;
    const struct options *options = recording->options;
    struct bundle_order order = {
        .path = options->bundle,
        .gcore = options->gcore,
        .core_path = recording->core_path,
        .invocation = options->invocation,
        .record = &recording->record,
    };
    if (bundle_make(&order, recording->recorder, recording->profile, &error)) {
        end_backup(recording);
        return;
    }
    recording_fail(recording, &error);
    if (has_samples(recording) && !recording->output.path)
        output_write_fallback(recording->profile, &recording->backup);
}

/* The viewer waits until gdb is gone, and stdout until a command has done with it. */
static bool is_written_last(const struct output *output)
{
    bool to_stdout = output->path ? strcmp(output->path, "-") == 0 : !output->options->bundle;
    return output_is_interactive(output) || (output->options->command && to_stdout);
}

void recording_save(struct recording *recording)
{
    if (!is_written_last(&recording->output))
        write_output(recording);
    /* Where the samples failed, the other steps of a bundle may yet work. */
    if (recording->options->bundle && (has_samples(recording) || !interrupt_wants_stop()))
        make_bundle(recording);
    else if (recording->core_path && has_samples(recording))
        write_core(recording);
}

void recording_close(struct recording *recording)
{
    struct error error;
    if (!recorder_close(recording->recorder, &error))
        recording_fail(recording, &error);
    recording->recorder = NULL;
}

void recording_show(struct recording *recording)
{
    /* A hang-up comes as more than one signal, and none may keep the file from being written. */
    if (!output_offers_saving(&recording->output))
        interrupt_release();
    if (!recording->written)
        write_output(recording);
}

void recording_free(struct recording *recording)
{
    profile_free(recording->profile);
    profile_free(recording->output.base);
    free(recording->core_path);
    free(recording->live_output);
    free(recording->offer.path);
}
