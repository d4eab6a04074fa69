#include "cli/recording.h"

#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "bundle/bundle.h"
#include "cli/deliver.h"
#include "cli/live.h"
#include "cli/load.h"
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
static void name_files(struct recording *recording, pid_t pid)
{
    struct options *options = &recording->options;
    if (options->live && !options->bundle && options->output == recording->live_output) {
        free(recording->live_output);
        options->output = recording->live_output = must_format("wallprof-%d.data", pid);
        options->format = format_for_path(options->output);
    }
    free(recording->core_path);
    recording->core_path = options_core_path(options, pid);
}

bool recording_prepare(struct recording *recording)
{
    struct error error;
    const struct options *options = &recording->options;
    const struct engine_config *config = &options->record.config;
    name_files(recording, config->pid);
    bool ready = (!options->live || live_check(&error)) && deliver_check(options, &error) &&
                 load_base(options, &recording->base, &error) &&
                 (!config->pid || config->server || access_check(config->pid, &error)) &&
                 (!recording->core_path || core_check(config, recording->core_path, &error));
    return ready || recording_fail(recording, &error);
}

bool recording_open(struct recording *recording)
{
    struct error error;
    if (!interrupt_catch(&error) ||
        !(recording->recorder = recorder_open(&recording->options.record, &error)))
        return recording_fail(recording, &error);
    recording->options.record.config.pid = recorder_pid(recording->recorder);
    name_files(recording, recording->options.record.config.pid);
    return true;
}

static bool has_samples(const struct recording *recording)
{
    return recording->profile && profile_weight(recording->profile) > 0;
}

/* Too important to wait until someone asks. */
static void tell_of_deadlocks(const struct recording *recording)
{
    struct deadlock_list list = deadlocks_find(recording->profile);
    for (size_t i = 0; i < list.count; i++) {
        char *text = deadlock_text(recording->profile, &list.deadlocks[i]);
        message("%s", text);
        free(text);
    }
    if (list.count && !recording->options.locks)
        message("--locks shows where each of them waits");
    deadlocks_free(&list);
}

/* The symbols' names go to disk as well, since only the live target leads to some of its files. */
static void name_samples(struct recording *recording)
{
    const struct options *options = &recording->options;
    const struct profile *unnamed = recorder_finish(recording->recorder);
    if (profile_weight(unnamed) > 0) {
        if (options->record.on_behalf)
            backup_place(&recording->backup, server_backup_path(options->output));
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
    const struct options *options = &recording->options;
    if (!(options->live ? live_run(options, recording->recorder, recording->base, &error)
                        : recorder_run(recording->recorder, NULL, &error))) {
        recording_fail(recording, &error);
        recorder_note_failure(recording->recorder, &error);
    }
    name_samples(recording);
    if (!has_samples(recording))
        return false;
    recorder_print_summary(recording->recorder, recording->profile);
    tell_of_deadlocks(recording);
    return true;
}

void recording_explain_no_samples(struct recording *recording)
{
    struct error error;
    const struct thread_filter *filter = &recording->options.record.threads;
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

/* Most formats have no addresses, from which the names could be finished. */
static void end_backup(struct recording *recording)
{
    if (recording->profile->traits & NAMING_UNFINISHED && !recording->offer.declined &&
        !recording->options.record.on_behalf)
        backup_keep(&recording->backup);
    else
        backup_remove(&recording->backup);
}

static void deliver_samples(struct recording *recording)
{
    struct error error;
    const struct options *options = &recording->options;
    if (!has_samples(recording))
        return;
    recording->delivered = true;
    if (!deliver_recording(options, recording->profile, recording->base, &recording->offer,
                           &error)) {
        recording_fail(recording, &error);
        deliver_elsewhere(recording->profile, &recording->backup);
    } else if (recording->live_output) {
        message("saved in %s", recording->live_output);
    }
    if (options->output || !options->bundle)
        end_backup(recording);
}

static void take_core(struct recording *recording)
{
    struct error error;
    int64_t pause = 0;
    const char *name = recording->options.record.on_behalf ? "the core" : recording->core_path;
    if (interrupt_wants_stop())
        message("interrupted, so no core is written");
    else if (!core_write(recording->recorder, &recording->options.record.config,
                         recording->core_path, name, &pause, &error))
        recording_fail(recording, &error);
}

static void make_bundle(struct recording *recording)
{
    struct error error;
    const struct options *options = &recording->options;
    struct bundle_order order = {
        .path = options->bundle,
        .gcore = options->gcore,
        .core_path = recording->core_path,
        .invocation = options->invocation,
        .record = &options->record,
    };
    if (bundle_make(&order, recording->recorder, recording->profile, &error)) {
        end_backup(recording);
        return;
    }
    recording_fail(recording, &error);
    if (has_samples(recording) && !options->output)
        deliver_elsewhere(recording->profile, &recording->backup);
}

/* The viewer waits until gdb is gone, and stdout until a command has done with it. */
static bool delivers_last(const struct options *options)
{
    bool to_stdout = options->output ? strcmp(options->output, "-") == 0 : !options->bundle;
    return deliver_is_interactive(options) || (options->command && to_stdout);
}

void recording_save(struct recording *recording)
{
    if (!delivers_last(&recording->options))
        deliver_samples(recording);
    /* Where the samples failed, the other steps of a bundle may yet work. */
    if (recording->options.bundle && (has_samples(recording) || !interrupt_wants_stop()))
        make_bundle(recording);
    else if (recording->core_path && has_samples(recording))
        take_core(recording);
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
    if (!deliver_offers_saving(&recording->options))
        interrupt_release();
    if (!recording->delivered)
        deliver_samples(recording);
}

void recording_free(struct recording *recording)
{
    profile_free(recording->profile);
    profile_free(recording->base);
    free(recording->core_path);
    free(recording->live_output);
    save_offer_free(&recording->offer);
}
