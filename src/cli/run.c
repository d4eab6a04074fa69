/* -- COMMAND: starts a program, records it, and exits with its status. */
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/recording.h"
#include "cli/slowdown.h"
#include "record/command.h"
#include "record/engine_choice.h"
#include "target/process.h"

/* A command is not started if it is clear already that it could not be recorded. */
static bool start(struct recording *recording, struct command *command, const sigset_t *ignored)
{
    struct error error;
    struct record_options *record = &recording->options.record;
    const struct engine_ops *engine = engine_choose(record->engine, &record->config, &error);
    if (!engine || !command_start(command, recording->options.command, ignored, &error))
        return recording_fail(recording, &error);
    /* The default stays unnamed, so that another engine can take over from it. */
    if (strcmp(engine->name, "gdb") != 0)
        record->engine = engine->name;
    record->config.pid = command->pid;
    return true;
}

/* No failure, since it depends on luck. An older file must not pass for this run's. */
static void deliver_nothing(struct recording *recording)
{
    struct error error;
    const struct options *options = &recording->options;
    message("no samples were taken: the command ended first");
    if (!recording->profile)
        recording->profile = profile_new(HAS_THREADS | HAS_TIMES | HAS_STATES);
    struct view view = {.profile = recording->profile, .source = recording->profile};
    if (options->output && strcmp(options->output, "-") != 0 &&
        !format_save(options->format, &view, &options->report, options->output, &error))
        error_report(&error);
}

static void record(struct recording *recording, struct command *command)
{
    if (!process_live_thread(command->pid)) {
        deliver_nothing(recording);
        return;
    }
    if (!recording_open(recording))
        return;
    command_release(command);
    if (!recording_sample(recording)) {
        const struct thread_filter *filter = &recording->options.record.threads;
        bool filtered = recording->profile->meta.rounds && (filter->match || filter->exclude);
        if (recording->failed || filtered || interrupt_wants_stop())
            recording_explain_no_samples(recording);
        else
            deliver_nothing(recording);
    }
    recording_save(recording);
}

int command_run(const struct options *options, const sigset_t *ignored)
{
    struct recording recording = {.options = *options};
    struct command command = {0};
    int status = EXIT_FAILURE;
    if (recording_prepare(&recording) && start(&recording, &command, ignored)) {
        record(&recording, &command);
        recording_close(&recording);
        if (process_live_thread(command.pid) && (recording.failed || !options->record.quiet))
            message("waiting for %s to end", options->command[0]);
        status = command_wait(&command);
        recording_show(&recording);
        if (status == EXIT_SUCCESS && !recording.failed)
            status = slowdown_status(options, recording.profile, recording.base);
    }
    recording_free(&recording);
    return recording.failed ? EXIT_FAILURE : status;
}
