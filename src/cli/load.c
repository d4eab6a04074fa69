#include "cli/load.h"

#include <stdlib.h>

#include "bundle/bundle.h"
#include "core/postmortem.h"
#include "profile/view/merge.h"
#include "symbols/symbolizer.h"

struct profile *load_name_late(const struct options *options, struct profile *profile)
{
    const char *debuginfod = getenv("DEBUGINFOD_URLS");
    if (!profile || !(profile->traits & NAMING_UNFINISHED || options->record.debug_dir ||
                      (debuginfod && *debuginfod)))
        return profile;

    struct symbolizer_options where = {.debug_dir = options->record.debug_dir,
                                       .quiet = options->record.quiet};
    struct symbolizer *symbolizer = symbolizer_open(NULL, &where);
    struct profile *named = symbolizer_apply(symbolizer, profile);
    symbolizer_close(symbolizer);
    profile_free(profile);
    return named;
}

static struct profile *load(const struct options *options, const char *path, struct error *error)
{
    struct bytes head;
    struct byte_stream *source = byte_stream_open(path, error);
    bool readable = source && byte_stream_peek(source, BYTE_STREAM_PEEK_SIZE, &head, error);
    if (readable && !postmortem_sniff(head) && !bundle_sniff(head))
        return load_name_late(options, format_load_source(source, error));

    struct profile *profile = NULL;
    if (readable && postmortem_sniff(head))
        profile = postmortem_read(byte_stream_path(source), &options->record, error);
    else if (readable)
        profile = load_name_late(options, bundle_read(source, error));
    if (!profile)
        error_context(error, "%s", source ? byte_stream_name(source) : path);
    byte_stream_close(source);
    return profile;
}

struct profile *load_inputs(const struct options *options, struct error *error)
{
    if (options->input_count == 1)
        return load(options, options->inputs[0], error);

    struct profile **parts = must_calloc(options->input_count, sizeof(struct profile *));
    size_t count = 0;
    while (count < options->input_count &&
           (parts[count] = load(options, options->inputs[count], error)))
        count++;
    struct profile *merged =
        count == options->input_count ? profile_merge(parts, count, error) : NULL;
    while (count > 0)
        profile_free(parts[--count]);
    free(parts);
    return merged;
}

bool load_base(const struct options *options, struct profile **base, struct error *error)
{
    *base = options->diff_base ? load(options, options->diff_base, error) : NULL;
    return *base || !options->diff_base;
}
