#include "cli/load.h"

#include <stdlib.h>

#include "bundle/bundle.h"
#include "core/postmortem.h"
#include "profile/join.h"
#include "profile/join_notes.h"
#include "profile/merge.h"
#include "profile/part_set.h"
#include "symbols/symbolizer.h"

struct profile *load_symbolize(const struct options *options, struct profile *profile)
{
    const char *debuginfod = getenv("DEBUGINFOD_URLS");
    if (!profile || !(profile->traits & NAMING_UNFINISHED || options->record.debug_dir ||
                      (debuginfod && *debuginfod)))
        return profile;

    struct symbolizer_options where = {.debug_dir = options->record.debug_dir,
                                       .quiet = options->record.quiet};
    struct profile *named = symbolize(&where, profile, symbol_sources_take(profile, NULL, NULL, 0));
    profile_free(profile);
    return named;
}

struct loader {
    const struct options *options;
    bool symbolized; /* by its reader, so that load_symbolize() has nothing to add */
};

static struct profile *read_core(struct byte_stream *input, void *context, struct error *error)
{
    struct loader *loader = context;
    loader->symbolized = true;
    return postmortem_read(byte_stream_path(input), &loader->options->record, error);
}

/* Leaves the naming to the caller, if `symbolized` is then false. */
static struct profile *read_file(struct loader *loader, const char *path, struct error *error)
{
    /* The inputs whose readers are above format/. */
    static const struct input_reader readers[] = {
        {postmortem_sniff, read_core},
        {bundle_sniff, bundle_read},
    };
    return format_load(path, readers, COUNT_OF(readers), loader, error);
}

struct profile *load_file(const struct options *options, const char *path, struct error *error)
{
    struct loader loader = {.options = options};
    struct profile *profile = read_file(&loader, path, error);
    return loader.symbolized ? profile : load_symbolize(options, profile);
}

/* A profile of its own, or else all the parts of one recording. */
struct input {
    struct profile *profile;
    struct part_set parts;
};

struct input_list {
    struct input *items;
    size_t count, capacity;
};

static bool add_input(struct input_list *list, const struct options *options, const char *path,
                      struct error *error)
{
    struct loader loader = {.options = options};
    struct profile *profile = read_file(&loader, path, error);
    if (!profile)
        return false;
    struct input input = {0};
    if (!profile_is_part(profile)) {
        input.profile = loader.symbolized ? profile : load_symbolize(options, profile);
        ARRAY_PUSH(list->items, list->count, list->capacity, input);
        return true;
    }
    size_t at = 0;
    while (at < list->count && !part_set_takes(&list->items[at].parts, profile))
        at++;
    if (at == list->count)
        ARRAY_PUSH(list->items, list->count, list->capacity, input);
    part_set_add(&list->items[at].parts, profile);
    profile_free(profile);
    return true;
}

/* If the whole is too much for a timeline, the part that --from and --to choose may have one. */
static bool narrow_to_range(const struct options *options, struct part_set *parts)
{
    struct profile whole = {.traits = HAS_TIMES, .meta = part_set_extent(parts)};
    struct view_options view;
    struct error ignored; /* the output meets it again */
    return options_for_profile(options, &whole, &view, &ignored) && !view.diff_rest &&
           part_set_narrow(parts, view.from, view.to);
}

static bool tells_losses(const struct options *options)
{
    return !options->record.quiet && !options->info;
}

static void tell_gaps(const struct profile *profile)
{
    char *gaps = gaps_text(profile);
    if (profile->gap_count)
        message("%s", gaps);
    free(gaps);
}

static void tell_losses(const struct profile *joined, bool is_narrowed, bool is_only_input)
{
    if (!(joined->traits & HAS_TIMES))
        message("the files hold too much for one timeline, so only their totals are kept; give "
                "fewer, or a short range with --from and --to");
    else if (is_narrowed)
        message("to bound the memory, only the files near --from and --to are joined");
    if (is_only_input && !is_narrowed)
        tell_gaps(joined);
}

/* Names are added once to the join, and not to each of a day's files. */
static struct profile *join_parts(const struct options *options, struct part_set *parts,
                                  bool is_only_input)
{
    bool is_narrowed = is_only_input && narrow_to_range(options, parts);
    struct profile *joined = part_set_join(parts);
    if (tells_losses(options))
        tell_losses(joined, is_narrowed, is_only_input);
    return load_symbolize(options, joined);
}

static struct profile *combine(const struct options *options, struct input_list *list,
                               struct error *error)
{
    if (list->count == 1)
        return join_parts(options, &list->items[0].parts, true);
    struct profile **profiles = must_calloc(list->count, sizeof(struct profile *));
    for (size_t i = 0; i < list->count; i++) {
        struct input *input = &list->items[i];
        if (!input->profile)
            input->profile = join_parts(options, &input->parts, false);
        profiles[i] = input->profile;
    }
    struct profile *merged = profile_merge(profiles, list->count, error);
    /* A merge that is on no clock has no gaps of its own. */
    for (size_t i = 0; merged && tells_losses(options) && i < list->count; i++)
        if (!merged->meta.started)
            tell_gaps(profiles[i]);
    if (merged && tells_losses(options))
        tell_gaps(merged);
    free(profiles);
    return merged;
}

struct profile *load_inputs(const struct options *options, struct error *error)
{
    if (options->input_count == 1)
        return load_file(options, options->inputs[0], error);

    struct input_list list = {0};
    bool has_all = true;
    for (size_t i = 0; has_all && i < options->input_count; i++)
        has_all = add_input(&list, options, options->inputs[i], error);
    struct profile *profile = has_all ? combine(options, &list, error) : NULL;
    for (size_t i = 0; i < list.count; i++) {
        profile_free(list.items[i].profile);
        part_set_free(&list.items[i].parts);
    }
    free(list.items);
    return profile;
}
