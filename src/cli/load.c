#include "cli/load.h"

#include <stdlib.h>

#include "bundle/bundle.h"
#include "core/postmortem.h"
#include "profile/merge.h"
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

struct profile *load_file(const struct options *options, const char *path, struct error *error)
{
    /* The inputs whose readers are above format/. */
    static const struct input_reader readers[] = {
        {postmortem_sniff, read_core},
        {bundle_sniff, bundle_read},
    };
    struct loader loader = {.options = options};
    struct profile *profile = format_load(path, readers, COUNT_OF(readers), &loader, error);
    return loader.symbolized ? profile : load_symbolize(options, profile);
}

struct profile *load_inputs(const struct options *options, struct error *error)
{
    if (options->input_count == 1)
        return load_file(options, options->inputs[0], error);

    struct profile **parts = must_calloc(options->input_count, sizeof(struct profile *));
    size_t count = 0;
    while (count < options->input_count &&
           (parts[count] = load_file(options, options->inputs[count], error)))
        count++;
    struct profile *merged =
        count == options->input_count ? profile_merge(parts, count, error) : NULL;
    while (count > 0)
        profile_free(parts[--count]);
    free(parts);
    return merged;
}
