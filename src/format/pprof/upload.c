#include "format/pprof/upload.h"

#include <stdlib.h>

#include "format/common/convert.h"
#include "format/io/gzip.h"
#include "format/pprof/label_sets.h"

#define FRAME_NAME_RARE "[rare stacks]"

/* Pyroscope's defaults. */
enum {
    MAX_SAMPLES = 16000,
    /* A profile may have 4 MiB, uncompressed, but the rate limiter lets no more than 2 MiB through
     * at once, with the request's labels. */
    MAX_BYTES = (2048 - 64) * 1024,
    MAX_DEPTH = 1000,
    MAX_TEXT = 65535,
    MAX_LABEL = 256, /* of the 2048 allowed, so that labels alone cannot fill a file */
};

struct upload {
    struct pprof_settings settings;
    struct label_sets sets;
    char *bytes; /* the last encoding that fitted */
    size_t length;
};

/* Samples, and a profile without threads that has their stacks. */
struct samples {
    struct profile *tables;
    struct weights weights;
};

static void samples_free(struct samples *samples)
{
    profile_free(samples->tables);
    weights_free(&samples->weights);
}

static stack_id push_function(struct profile_copy *copy, stack_id parent, frame_id id)
{
    const struct frame *old = &copy->from->frames[id];
    struct frame frame = {
        .name = copy_string(copy, old->name),
        .file = copy_string(copy, old->file),
        .module = copy_module(copy, old->module),
        .flags = old->flags,
    };
    return profile_stack(copy->to, parent, profile_frame(copy->to, &frame));
}

/* `rewrite` may be NULL. Past MAX_DEPTH, the server would drop the innermost frames. */
static struct samples copy_samples(const struct profile *profile, const struct weights *weights,
                                   frame_rewriter *rewrite)
{
    struct samples samples = {.tables = profile_new(profile->traits)};
    struct frame_list scratch = {0};
    struct profile_copy copy;
    copy_begin(&copy, profile, samples.tables);
    copy.rewrite = rewrite;
    copy_header(&copy);
    for (size_t i = 0; i < weights->count; i++) {
        const struct keyed_weight *sample = &weights->items[i];
        stack_id stack = stack_without_middle(copy.to, copy_stack(&copy, sample_stack(sample)),
                                              MAX_DEPTH, MAX_DEPTH / 2, &scratch);
        weights_add(&samples.weights, sample_key(sample_label_set(sample), stack), sample->weight);
    }
    copy_end(&copy);
    free(scratch.frames);
    return samples;
}

/* Keeps the encoding if it is within the limits, or `must_do`. */
static bool try_encoding(struct upload *upload, const struct profile *tables,
                         const struct weights *weights, bool must_do)
{
    if (weights->count > MAX_SAMPLES && !must_do)
        return false;
    char *bytes;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);
    if (!out)
        exit_out_of_memory();
    struct pprof_encoder *encoder = pprof_begin(out, tables, &upload->settings);
    for (size_t i = 0; i < weights->count; i++) {
        const struct keyed_weight *sample = &weights->items[i];
        struct pprof_label labels[LABELS_IN_SET];
        label_sets_get(&upload->sets, sample_label_set(sample), labels);
        pprof_add_sample(encoder, sample_stack(sample), sample->weight, labels, LABELS_IN_SET);
    }
    pprof_end(encoder);
    if (ferror(out) || fclose(out) != 0)
        exit_out_of_memory();
    if (length > MAX_BYTES && !must_do) {
        free(bytes);
        return false;
    }
    free(upload->bytes);
    upload->bytes = bytes;
    upload->length = length;
    return true;
}

/* By the weight of each stack with all that it calls, so a caller ranks before its callees. */
static size_t *rank_stacks(const struct samples *samples)
{
    const struct profile *tables = samples->tables;
    double *totals = must_calloc(tables->stack_count, sizeof *totals);
    for (size_t i = 0; i < samples->weights.count; i++)
        totals[sample_stack(&samples->weights.items[i])] += samples->weights.items[i].weight;
    for (size_t id = tables->stack_count - 1; id > 0; id--)
        totals[tables->stacks[id].parent] += totals[id];
    size_t *ranks = weights_rank(totals, tables->stack_count);
    free(totals);
    return ranks;
}

/* Whatever lies beyond the first `kept` ranks becomes one frame, so each frame that stays has its
 * true total and its true self time. */
static bool try_folding(struct upload *upload, const struct samples *samples, const size_t *ranks,
                        size_t kept)
{
    struct profile *tables = samples->tables;
    frame_id rare = profile_named_frame(tables, FRAME_NAME_RARE);
    struct weights folded = {0};
    double total = 0, lost = 0;
    for (size_t i = 0; i < samples->weights.count; i++) {
        const struct keyed_weight *sample = &samples->weights.items[i];
        stack_id stack = sample_stack(sample);
        while (stack && ranks[stack] > kept)
            stack = tables->stacks[stack].parent;
        total += sample->weight;
        if (stack != sample_stack(sample)) {
            stack = profile_stack(tables, stack, rare);
            lost += sample->weight;
        }
        weights_add(&folded, sample_key(sample_label_set(sample), stack), sample->weight);
    }
    size_t notes = tables->note_count;
    profile_note(tables, "to fit a server's limits, the stacks of %.2f%% of the time end in %s",
                 total > 0 ? 100 * lost / total : 0, FRAME_NAME_RARE);
    bool fits = try_encoding(upload, tables, &folded, kept == 0);
    tables->note_count = notes;
    weights_free(&folded);
    return fits;
}

/* Bisects, until the stacks that are kept are within a sixteenth of the most that would fit. */
static void encode_folded(struct upload *upload, const struct samples *samples)
{
    size_t fitting = 0, too_many = samples->tables->stack_count;
    size_t *ranks = rank_stacks(samples);
    while (too_many - fitting > 1 + fitting / 16) {
        size_t kept = fitting + (too_many - fitting) / 2;
        if (try_folding(upload, samples, ranks, kept))
            fitting = kept;
        else
            too_many = kept;
    }
    if (!fitting)
        try_folding(upload, samples, ranks, 0);
    free(ranks);
}

static void encode_without_lines(struct upload *upload, const struct samples *whole)
{
    struct samples samples = copy_samples(whole->tables, &whole->weights, push_function);
    profile_note(samples.tables, "to fit a server's limits, lines and addresses are left out");
    if (!try_encoding(upload, samples.tables, &samples.weights, false))
        encode_folded(upload, &samples);
    samples_free(&samples);
}

void pprof_write_for_upload(FILE *out, const struct view *view)
{
    struct upload upload = {.settings = pprof_settings_for(view->profile)};
    upload.settings.max_label = MAX_LABEL;
    upload.settings.max_text = MAX_TEXT;
    struct weights weights = {0};
    label_sets_open(&upload.sets, view->profile, &weights);
    struct samples samples = copy_samples(view->profile, &weights, NULL);
    weights_free(&weights);
    if (upload.sets.merged)
        profile_note(
            samples.tables,
            "to fit a server's limits, the %zu rarest sets of labels are merged as [other]",
            upload.sets.merged);
    if (!try_encoding(&upload, samples.tables, &samples.weights, false))
        encode_without_lines(&upload, &samples);

    FILE *gzipped = gzip_open(out);
    fwrite(upload.bytes, 1, upload.length, gzipped);
    fclose(gzipped);
    free(upload.bytes);
    samples_free(&samples);
    label_sets_close(&upload.sets);
}
