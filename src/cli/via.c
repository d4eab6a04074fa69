/* --via: records a process wherever a command prefix leads, and outputs the profile locally. */
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "cli/closing.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "cli/output.h"
#include "cli/slowdown.h"
#include "core/core.h"
#include "engine/remote/remote.h"
#include "via/client.h"
#include "via/connect.h"

static int through_gdbserver(const struct options *options, struct transport *transport)
{
    struct error error;
    struct record_options record = options->record;
    char *server = via_start_gdbserver(transport, options->record.config.pid, &error);
    if (!server) {
        error_report(&error);
        return EXIT_FAILURE;
    }
    if (!options->record.quiet)
        message("there is no wallprof there, so using gdbserver, which pauses the target longer");
    record.config.server = server;
    int status = command_record(options, &record);
    free(server);
    return status;
}

/* Returns the exit status. A bundle is made over there, so after a failure there it may not hold
 * the samples. */
static int write_received(struct output *output, const struct client_result *result)
{
    const struct options *options = output->options;
    output->viewer.pid = result->profile->meta.pid;
    backup_save(&output->backup, result->profile);
    if (!output_offers_saving(output))
        interrupt_release();
    bool unfinished = result->profile->traits & NAMING_UNFINISHED;
    struct profile *profile = load_symbolize(options, result->profile);
    unfinished |= (profile->traits & NAMING_UNFINISHED) != 0;

    closing_tell_finding(options, profile);
    bool written = output_write_recording(output, profile);
    if (written && result->status && options->bundle && !options->output && !unfinished)
        output_write_fallback(output, profile);
    backup_end(&output->backup, unfinished && !output->viewer.declined);
    int status = written ? result->status : EXIT_FAILURE;
    if (status == EXIT_SUCCESS)
        status = slowdown_status(options, profile, output_base(output, profile));
    profile_free(profile);
    return status;
}

static char *name_core(const void *options, pid_t pid)
{
    return options_core_path(options, pid);
}

/* The options have passed our own parser, so one that refuses them is older. It does so before it
 * touches any process. */
static int explain_refusal(const struct options *options)
{
    struct error error;
    error_set(&error, "the wallprof over there is older than this one, and cannot do that");
    error_cure(&error, "install this version there%s",
               !selection_is_one_pid(&options->record.selection) ? ", or give one pid"
               : options->core_only                              ? ", or use -n 1"
                                                                 : "");
    error_report(&error);
    return EXIT_FAILURE;
}

static int through_wallprof(struct output *output, struct transport *transport,
                            const char *core_path)
{
    const struct options *options = output->options;
    struct error error;
    struct client_request request = {
        .arguments = options->forwarded,
        .argument_count = options->forwarded_count,
        .core_path = core_path,
        .bundle_path = options->bundle,
        .name_core = options->record.config.pid ? NULL : name_core,
        .context = options,
        .gcore = options->gcore,
        .quiet = options->record.quiet,
    };
    struct client_result result = {0};
    if (!interrupt_catch(&error) || !client_run(transport, &request, &result, &error)) {
        error_report(&error);
        result.status = EXIT_FAILURE;
    }
    transport_close(transport);
    if (result.profile && !options->core_only)
        return write_received(output, &result);
    profile_free(result.profile);
    return result.status == EXIT_USAGE ? explain_refusal(options) : result.status;
}

/* Why a gdbserver would not do, or NULL. */
static const char *gdbserver_lacks(const struct options *options)
{
    struct error ignored;
    const struct record_options *record = &options->record;
    if (!selection_is_one_pid(&record->selection))
        return "takes only one process, by its pid";
    bool usable = (!record->engine || strcmp(record->engine, "gdb") == 0) &&
                  !record->config.wakers && remote_engine.probe(&record->config, &ignored);
    return usable ? NULL : "needs the gdb engine and a gdb here";
}

static bool check_not_live(const struct options *options, struct error *error)
{
    if (!options->live)
        return true;
    error_set(error, "--live does not work through --via");
    return error_cure(error, "record with -o FILE, and open that with -i");
}

int command_via(const struct options *options)
{
    char *core_path = options_core_path(options, options->record.config.pid);
    struct error error;
    struct output output = output_from_options(options);
    struct transport transport = {0};
    enum via_tool tool = VIA_NOTHING;
    int status = EXIT_FAILURE;
    if (check_not_live(options, &error) && output_check(&output, &error) &&
        (!core_path || core_check_path(core_path, &error)) && output_load_base(&output, &error))
        tool = via_connect(&transport, options->via, gdbserver_lacks(options), &error);
    if (tool == VIA_WALLPROF)
        status = through_wallprof(&output, &transport, core_path);
    else if (tool == VIA_GDBSERVER)
        status = through_gdbserver(options, &transport);
    else
        error_report(&error);

    transport_close(&transport);
    output_free(&output);
    free(core_path);
    return status;
}
