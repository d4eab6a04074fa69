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
    struct record_options *record = &recording->record;
    const struct engine_ops *engine = engine_choose(record->engine, &record->config, &error);
    if (!engine || !command_start(command, recording->options->command, ignored, &error))
        return recording_fail(recording, &error);
    /* The default stays unnamed, so that another engine can take over from it. */
    if (strcmp(engine->name, "gdb") != 0)
        record->engine = engine->name;
    record->config.pid = command->pid;
    return true;
}

/* A command that ends before the first sample is no failure. The file is still written, so that an
 * older one is not taken for this run's. */
static void write_empty_profile(struct recording *recording)
{
    struct error error;
    const struct output *output = &recording->output;
    message("no samples were taken: the command ended first");
    if (!recording->profile)
        recording->profile = profile_new(HAS_THREADS | HAS_TIMES | HAS_STATES);
    struct view view = {.profile = recording->profile, .source = recording->profile};
    if (output->path && strcmp(output->path, "-") != 0 &&
        !format_save(output->format, &view, &output->options->report, output->path, &error))
        error_report(&error);
}

static void record(struct recording *recording, struct command *command)
{
    if (!process_live_thread(command->pid)) {
        write_empty_profile(recording);
        return;
    }
    if (!recording_open(recording))
        return;
    command_release(command);
    if (!recording_sample(recording)) {
        const struct thread_filter *filter = &recording->record.threads;
        bool filtered = recording->profile->meta.rounds && (filter->match || filter->exclude);
        if (recording->failed || filtered || interrupt_wants_stop())
            recording_explain_no_samples(recording);
        else
            write_empty_profile(recording);
    }
    recording_save(recording);
}

int command_run(const struct options *options, const sigset_t *ignored)
{
    struct recording recording = {.options = options, .record = options->record};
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
            status = slowdown_status(options, recording.profile, recording.output.base);
    }
    recording_free(&recording);
    return recording.failed ? EXIT_FAILURE : status;
}
