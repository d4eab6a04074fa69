#include "cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "bundle/skip.h"
#include "core/core.h"
#include "profile/view/filter.h"

void options_free(const struct options *options)
{
    free(options->inputs);
    for (size_t i = 0; i < options->forwarded_count; i++)
        free(options->forwarded[i]);
    free(options->forwarded);
    for (size_t i = 0; i < options->kept_count; i++)
        free(options->kept[i]);
    free(options->kept);
    free(options->invocation);
    free(options->record.selection.pids.ids);
    free(options->record.selection.names);
}

char *options_keep(struct options *options, char *text)
{
    ARRAY_PUSH(options->kept, options->kept_count, options->kept_capacity, text);
    return text;
}

const char *options_asking_for_gdb(const struct options *options)
{
    const struct record_options *record = &options->record;
    if (record->config.server)
        return "--remote";
    if (record->engine)
        return strcmp(record->engine, "gdb") == 0 ? "--engine gdb" : NULL;
    if (record->config.detach_between_samples)
        return "-d";
    if (record->config.gdb_path)
        return "-g";
    return record->max_pause > 0 ? "--max-pause" : NULL;
}

const char *options_flight(const struct options *options)
{
    return options->keep > 0       ? "--keep"
           : options->every > 0    ? "--every"
           : options->on_stall > 0 ? "--on-stall"
                                   : NULL;
}

const char *options_diagnosis(const struct options *options)
{
    return options->why        ? "--why"
           : options->stalls   ? "--stalls"
           : options->waits    ? "--waits"
           : options->annotate ? "--annotate"
                               : NULL;
}

const char *options_report(const struct options *options)
{
    const char *diagnosis = options_diagnosis(options);
    return diagnosis ? diagnosis : options->locks ? "--locks" : NULL;
}

bool options_for_profile(const struct options *options, const struct profile *profile,
                         struct view_options *view, struct error *error)
{
    *view = options->view;
    if (!clock_times_apply(&options->clock_from, &options->clock_to, profile, view, error))
        return false;
    return !view->diff_rest || view->from > 0 || view->to > 0 ||
           error_set(error,
                     "--from takes in the whole recording, so there is no rest to compare with");
}

char *options_core_path(const struct options *options, pid_t pid)
{
    if (options->core_path)
        return must_strdup(options->core_path);
    return options->gcore && !options->bundle ? core_default_path(options->output, pid) : NULL;
}

static bool check_source(const struct options *options, const char *record_only,
                         struct error *error)
{
    const struct engine_config *config = &options->record.config;
    const struct selection *selection = &options->record.selection;
    bool has_p = selection->pids.count || selection->name_count;
    bool selects = !selection_is_empty(selection);
    if (options->input_count && has_p)
        return error_set(error, "-p records and -i reads: give one or the other");
    if (options->input_count && record_only)
        return error_set(error, "--%s is for recording, and does not go with -i or a file to read",
                         record_only);
    if (options->command && (options->input_count || selects))
        return error_set(error, "give a command after --, or %s, but not both",
                         has_p ? "-p" : (selects ? "--cgroup" : "-i"));
    if (options->command && (options->via || config->server))
        return error_set(error, "a command starts here; --via and --remote take a running process");
    if (options->via && config->server)
        return error_set(error, "--via and --remote are two ways to a process: give one");
    if (options->via && !selects)
        return error_set(
            error,
            "--via needs -p, with the pid or name that the process has over there, or --cgroup");
    if (config->sysroot && !options->via && !config->server && !options->input_count &&
        !options->annotate)
        return error_set(error, "--sysroot goes with --remote, --via, --annotate, or -i of a core");
    if (!options->input_count && !selects && !options->command && !config->server)
        return error_set(error,
                         "give a process with -p PID, a file with -i FILE, or a command after --");
    return true;
}

/* Whether a name has one match shows only later. */
static bool check_gdb_has_one_process(const struct options *options, struct error *error)
{
    const struct selection *selection = &options->record.selection;
    const char *gdb = options_asking_for_gdb(options);
    const char *several = selection->children ? "--children"
                          : selection->cgroup ? "--cgroup"
                          : selection->pids.count > 1 || selection->name_count > 1
                              ? "several after -p"
                              : NULL;
    if (options->record.config.server && (several || selection->name_count))
        return error_set(error, "--remote takes one process by its pid, so not %s; --via can",
                         several ? several : "a name");
    if (!gdb || !several)
        return true;
    return error_set(error, "gdb records one process, so %s does not go with %s: %s", gdb, several,
                     strcmp(gdb, "-g") == 0 ? "add --engine native" : "leave one of them out");
}

static bool check_recording(const struct options *options, struct error *error)
{
    const struct record_options *record = &options->record;
    bool without_gdb = record->engine && strcmp(record->engine, "gdb") != 0;
    if (without_gdb && record->config.detach_between_samples)
        return error_set(error, "-d is for the gdb engine; the others never stay attached");
    if (without_gdb && record->config.server)
        return error_set(error, "--remote works through gdb, not with --engine %s", record->engine);
    if (options->command && options->gcore && !record->samples && !record->duration)
        return error_set(error, "a command has no core once it has ended: give -n or --duration");
    return true;
}

/* The first option that has no meaning without samples, or NULL. The server of --via is always
 * given an output. */
static const char *option_needing_samples(const struct options *options)
{
    const struct {
        bool given;
        const char *name;
    } uses[] = {
        {options->input_count > 0, "-i"},
        {options->command != NULL, "a command"},
        {options->output && !options->record.is_via_server, "-o"},
        {options->format != NULL, "--format"},
        {options->record.duration > 0, "--duration"},
        {options->record.selection.children, "--children"},
        {options->diff_base != NULL, "--diff"},
        {options->live, "--live"},
        {options->info, "--info"},
        {options_report(options) != NULL, options_report(options)},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (uses[i].given)
            return uses[i].name;
    return NULL;
}

static bool check_core_only(const struct options *options, struct error *error)
{
    if (!options->core_only)
        return true;
    if (!options->gcore)
        return error_set(
            error, "--samples takes a whole number from 1, or 0 with --gcore for just a core");
    if (options->bundle_skip & SKIP_CORE && options->bundle_skip & SKIP_BACKTRACES)
        return error_set(error, "with -n 0, --bundle-skip core,gdb leaves nothing for the bundle");
    const char *other = option_needing_samples(options);
    return !other ||
           error_set(error, "-n 0 takes a core and no samples, so it does not go with %s%s", other,
                     options->output ? "; --gcore=FILE names the core" : "");
}

/* Each core pauses a process for long, so it takes a pid or a name to ask for one. */
static bool check_cores(const struct options *options, struct error *error)
{
    const struct selection *selection = &options->record.selection;
    if (!options->gcore)
        return true;
    if (selection->cgroup)
        return error_set(error, "--gcore would pause every process of the control group: give "
                                "those that you want with -p, in place of --cgroup");
    const char *one = options->bundle      ? "a bundle holds one core"
                      : options->via       ? "--via fetches one core"
                      : options->core_path ? "--gcore=FILE names one core"
                                           : NULL;
    if (!one || selection->pids.count + selection->name_count <= 1)
        return true;
    return error_set(error, "%s, and -p gives several processes: %s", one,
                     options->bundle || options->via ? "take each core by itself, with --gcore -n 0"
                                                     : "plain --gcore writes core.PID for each");
}

/* A profile, a comparison and a report may all end in .json, and only the first can be read again.
 */
static bool overwrites_a_profile(const struct options *options)
{
    bool is_json_diff =
        options->diff_base && options->output && text_ends_with(options->output, ".json");
    if (!is_json_diff &&
        !(options->reports_as_data && options->output && strcmp(options->output, "-") != 0))
        return false;
    bool same = path_is_same(options->diff_base, options->output);
    for (size_t i = 0; i < options->input_count; i++)
        same |= path_is_same(options->inputs[i], options->output);
    return same;
}

bool options_check_overwriting(const struct options *options, pid_t pid, struct error *error)
{
    char *core = options_core_path(options, pid);
    const char *clash = NULL;
    if (path_is_same(core, options->output))
        clash = "the core would overwrite the profile";
    else if (path_is_same(options->bundle, options->output))
        clash = "the bundle would overwrite the profile";
    else if (overwrites_a_profile(options))
        clash = options->diff_base ? "the comparison would overwrite one of its profiles"
                                   : "the report would overwrite its profile";
    else if (path_is_same(options->bundle, core))
        clash = "the bundle would overwrite the core";
    free(core);
    return !clash || error_set(error, "%s: give them different names", clash);
}

static bool check_times(const struct options *options, struct error *error)
{
    const struct view_options *view = &options->view;
    bool by_clock = options->clock_from.text || options->clock_to.text;
    if (options->live && (by_clock || view->diff_rest))
        return error_set(error, "%s a finished recording, and not --live: open its file with -i",
                         by_clock ? "clock times need" : "--diff rest needs");
    if (view->diff_rest && !by_clock && view->from <= 0 && view->to <= 0)
        return error_set(error, "--diff rest compares a time with the rest of its recording: "
                                "choose one with --from and --to");
    if (view->diff_rest && view->diff_by == DIFF_BY_TIME)
        return error_set(error,
                         "--diff rest compares times of different lengths, so only by share");
    return true;
}

static bool check_files(const struct options *options, struct error *error)
{
    if (options->diff_base && options_report(options))
        return error_set(error, "%s shows one profile, so it does not go with --diff",
                         options_report(options));
    if (options->reports_as_data && options->locks)
        return error_set(error, "--locks has no JSON form; --waits has, and covers locks too");
    if (options->reports_as_data && options->annotate)
        return error_set(error, "--annotate has no JSON form; -o FILE.json saves the profile");
    if (options->bundle_skip && !options->bundle)
        return error_set(error, "--bundle-skip needs a bundle: add --bundle FILE");
    if (!options->diff_base && (options->view.diff_by || options->fails_if_slower))
        return error_set(error, "%s needs a profile to compare with: add --diff BASE",
                         options->fails_if_slower ? "--fail-above" : "--diff-by");
    if (!options_check_overwriting(options, options->record.config.pid, error))
        return false;
    bool prints = options->info || options_report(options) ||
                  (options->format && !options->output) || options->command;
    if (options->bundle && strcmp(options->bundle, "-") == 0 && (prints || isatty(STDOUT_FILENO)))
        return error_set(error, "a bundle needs standard output to itself: name a file");
    return true;
}

/* The first option that needs one finished recording, or NULL. */
static const char *option_needing_an_end(const struct options *options)
{
    const struct view_options *view = &options->view;
    return options_report(options)                      ? options_report(options)
           : options->info                              ? "--info"
           : options->diff_base                         ? "--diff"
           : view->from > 0 || options->clock_from.text ? "--from"
           : view->to > 0 || options->clock_to.text     ? "--to"
                                                        : NULL;
}

static bool check_flight(const struct options *options, struct error *error)
{
    const char *flight = options_flight(options), *other = NULL;
    if (!flight && (options->max_files || options->exec))
        return error_set(error, "%s is for the files of --keep, --every or --on-stall: add one",
                         options->exec ? "--exec" : "--max-files");
    if (!flight)
        return true;
    if (options->via || options->record.config.server)
        return error_set(error, "%s does not go with %s: run wallprof on that machine", flight,
                         options->via ? "--via" : "--remote");
    if ((other = options_asking_for_gdb(options)))
        return error_set(error,
                         "gdb pauses the target too much to be left on, so %s does not go with %s",
                         flight, other);
    if ((other = options->live     ? "--live"
                 : options->bundle ? "--bundle"
                 : options->gcore  ? "--gcore"
                                   : NULL))
        return error_set(error, "%s does not go with %s: run a second wallprof for that", flight,
                         other);
    if ((other = option_needing_an_end(options)))
        return error_set(error, "%s writes many files, so not with %s: give that with -i FILE",
                         flight, other);
    if (options->output && strcmp(options->output, "-") == 0)
        return error_set(error, "%s writes many files, so -o takes a name such as '%%F-%%T.data'",
                         flight);
    double interval = clock_seconds(options->record.config.interval);
    bool is_keep_short = options->keep > 0 && options->keep < interval;
    if (is_keep_short || (options->every > 0 && options->every < interval))
        return error_set(error, "%s is shorter than the time between two samples: lower -s",
                         is_keep_short ? "--keep" : "--every");
    return true;
}

bool options_check_conflicts(const struct options *options, const char *record_only,
                             struct error *error)
{
    return check_source(options, record_only, error) && check_flight(options, error) &&
           check_core_only(options, error) && check_cores(options, error) &&
           check_recording(options, error) && check_gdb_has_one_process(options, error) &&
           check_files(options, error) && check_times(options, error) &&
           view_check_options(&options->view, error) &&
           (!options->annotate || filter_check_pattern(options->annotate, "--annotate", error));
}
