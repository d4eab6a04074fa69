/* -p: records a process, delivers the profile, and takes a core if asked to. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "capture/core.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/live.h"
#include "cli/load.h"
#include "target/access.h"

struct session {
    struct options options;
    char *core_path;   /* NULL without --gcore */
    char *live_output; /* where --live saves if there is no -o */
    struct profile *base, *profile;
    struct recorder *recorder;
    bool failed;
};

static void report(struct session *session, const struct error *error)
{
    error_report(error);
    session->failed = true;
}

/* Everything that can be found wrong without touching the target. */
static bool prepare(struct session *session, struct error *error)
{
    struct options *options = &session->options;
    const struct engine_config *config = &options->record.config;
    if (options->live && !options->output) {
        options->output = session->live_output = must_format("wallprof-%d.data", config->pid);
        options->format = format_for_path(options->output);
    }
    if (options->gcore)
        session->core_path = options->core_path ? must_strdup(options->core_path)
                                                : core_default_path(options->output, config->pid);
    return (!options->live || live_check(error)) && deliver_check(options, error) &&
           load_base(options, &session->base, error) && access_check(config->pid, error) &&
           (!session->core_path || core_check(config, session->core_path, error));
}

static void explain_no_samples(const struct session *session, struct error *error)
{
    const struct thread_filter *filter = &session->options.record.threads;
    if (session->profile->meta.rounds && (filter->match || filter->exclude)) {
        error_set(error, "no samples were taken: -m and -x left no thread");
        error_cure(error, "ps -T -p %d shows the threads' names", session->profile->meta.pid);
    } else {
        error_set(error, "no samples were taken: %s first",
                  interrupt_wants_stop() ? "wallprof was interrupted" : "the target ended");
    }
}

/* Returns whether there are samples to deliver. */
static bool record(struct session *session)
{
    struct error error;
    const struct options *options = &session->options;
    if (!(options->live ? live_run(options, session->recorder, session->base, &error)
                        : recorder_run(session->recorder, NULL, &error)))
        report(session, &error);

    session->profile = recorder_finish(session->recorder);
    if (profile_weight(session->profile) > 0) {
        recorder_print_summary(session->recorder, session->profile);
        return true;
    }
    if (!session->failed) {
        explain_no_samples(session, &error);
        report(session, &error);
    }
    return false;
}

static void deliver_recording(struct session *session)
{
    struct error error;
    if (!deliver(&session->options, session->profile, session->base, &error)) {
        report(session, &error);
        deliver_elsewhere(session->profile);
    } else if (session->live_output) {
        message("saved in %s", session->live_output);
    }
}

static void take_core(struct session *session)
{
    struct error error;
    int64_t pause = 0;
    if (!session->core_path)
        return;
    if (interrupt_wants_stop())
        message("interrupted, so no core is written");
    else if (!core_write(session->recorder, &session->options.record.config, session->core_path,
                         &pause, &error))
        report(session, &error);
}

int command_record(const struct options *options)
{
    struct error error;
    struct session session = {.options = *options};
    bool browse = false;
    if (!prepare(&session, &error) || !interrupt_catch(&error) ||
        !(session.recorder = recorder_open(&session.options.record, &error))) {
        report(&session, &error);
    } else if (record(&session)) {
        /* A file is safe before the core is begun; the viewer waits until gdb is gone. */
        browse = deliver_is_interactive(&session.options);
        if (!browse)
            deliver_recording(&session);
        take_core(&session);
    }
    recorder_close(session.recorder);
    interrupt_release();
    if (browse)
        deliver_recording(&session);

    profile_free(session.profile);
    profile_free(session.base);
    free(session.core_path);
    free(session.live_output);
    return session.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
