/* Writes gprof's gmon.out: a histogram of one executable's addresses.
 *
 * It has no call graph. gprof would show an arc's count as calls, and divide a function's time
 * among its callers by those, but a sampler does not see calls. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "format/common/codecs.h"
#include "format/common/convert.h"
#include "format/gmon/program.h"
#include "profile/processes.h"
#include "profile/weight.h"

enum {
    GMON_VERSION = 1,
    TAG_HISTOGRAM = 0,
    BIN_BYTES = 2,         /* the least that gprof allows */
    RECORD_BINS = 2048,    /* gprof's time grows with the square of the number of records */
    MOST_TICKS = 10000000, /* finer ticks would only repeat records */
};

/* What gprof counts in. */
struct ticks {
    const char *dimension;
    uint32_t rate; /* ticks in one of that */
    double per_weight;
};

/* gprof's rate is a whole number, which that of the samples seldom is, so they become time. */
static struct ticks choose_ticks(const struct profile *profile)
{
    double seconds = microseconds_per_weight(profile) / 1e6;
    bool is_time = seconds > 0;
    double total = profile_weight(profile) * (is_time ? seconds : 1);
    uint32_t rate = is_time ? 1000000 : (uint32_t)fmin(whole_count_scale(profile), 1e6);
    while (rate > 1 && total * rate > MOST_TICKS)
        rate /= 10;
    return (struct ticks){is_time ? "seconds" : weight_unit_name(profile->unit), rate,
                          (is_time ? seconds : 1) * rate};
}

bool gmon_check(const struct view *view, struct error *error)
{
    const struct profile *profile = view->profile;
    double weight = profile_weight(profile);
    if (weight > 0 && !main_program(profile)) {
        error_set(error, "the gmon format needs addresses in an executable, and %s",
                  main_program(view->source) ? "the samples that are left have none"
                                             : "this profile has none");
        return error_cure(error, "--format callgrind needs only names");
    }
    if (weight * choose_ticks(profile).per_weight >= INT32_MAX) {
        error_set(error, "gprof cannot count as far as %s",
                  weight_text(profile->unit, weight).text);
        return error_cure(error, "use --format callgrind");
    }
    return true;
}

struct histogram {
    struct int_map bins;        /* from an address over BIN_BYTES to its ticks */
    double in_callees, outside; /* weights: in code that the program called; with no frame in it */
    bool has_interpreted_callees;
};

/* Bin 0 is in no function, so gprof counts it in the total alone. A caller's address is the last
 * byte of its call, whose bin may be shared with the next line or function. */
static uint64_t bin_of(const struct program_place *place)
{
    return place->address ? (place->address - place->is_caller) / BIN_BYTES : 0;
}

static struct histogram count_ticks(const struct profile *profile, module_id program,
                                    double per_weight)
{
    struct histogram histogram = {0};
    struct program_place *places = program_places(profile, program);
    double *weights = must_calloc(profile->stack_count, sizeof *weights);
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            weights[profile->threads[t].runs[i].activity.stack] +=
                profile->threads[t].runs[i].weight;
    double sum = 0;
    for (stack_id id = 0; id < profile->stack_count; id++) {
        if (weights[id] <= 0)
            continue;
        const struct program_place *place = &places[id];
        *int_map_slot(&histogram.bins, bin_of(place)) +=
            (uint64_t)whole_part_of_sum(&sum, weights[id] * per_weight);
        if (!place->address)
            histogram.outside += weights[id];
        else if (place->is_caller)
            histogram.in_callees += weights[id];
        histogram.has_interpreted_callees |= place->has_interpreted_frames;
    }
    free(weights);
    free(places);
    return histogram;
}

/* Numbers are in this machine's byte order. */
struct gmon_writer {
    FILE *out;
    struct ticks ticks;
    bool is_32_bit;
};

static void put_32(FILE *out, uint32_t number)
{
    fwrite(&number, sizeof number, 1, out);
}

static void put_address(const struct gmon_writer *writer, uint64_t address)
{
    if (writer->is_32_bit)
        put_32(writer->out, (uint32_t)address);
    else
        fwrite(&address, sizeof address, 1, writer->out);
}

/* Takes from each bin what 16 bits hold, and returns whether any has more. gprof adds up records of
 * the same range. */
static bool put_record(const struct gmon_writer *writer, struct int_entry *bins, size_t count)
{
    uint64_t first = bins[0].key, length = bins[count - 1].key - first + 1;
    uint16_t counts[RECORD_BINS] = {0};
    bool has_more = false;
    for (size_t i = 0; i < count; i++) {
        uint16_t taken = (uint16_t)MIN(bins[i].value, UINT16_MAX);
        counts[bins[i].key - first] = taken;
        bins[i].value -= taken;
        has_more |= bins[i].value > 0;
    }
    char dimension[15] = "";
    snprintf(dimension, sizeof dimension, "%s", writer->ticks.dimension);
    fputc(TAG_HISTOGRAM, writer->out);
    put_address(writer, first * BIN_BYTES);
    put_address(writer, (first + length) * BIN_BYTES);
    put_32(writer->out, (uint32_t)length);
    put_32(writer->out, writer->ticks.rate);
    fwrite(dimension, sizeof dimension, 1, writer->out);
    fputc(*dimension, writer->out);
    fwrite(counts, sizeof *counts, length, writer->out);
    return has_more;
}

static int by_key(const void *one, const void *other)
{
    const struct int_entry *a = one, *b = other;
    return (a->key > b->key) - (a->key < b->key);
}

/* Leaves the map fit only to be freed. */
static void put_records(const struct gmon_writer *writer, struct int_map *map)
{
    int_map_slot(map, 0); /* gprof refuses a file without a record */
    struct int_entry *bins = map->entries;
    qsort(bins, map->count, sizeof *bins, by_key);
    for (size_t first = 0, end = 0; first < map->count; first = end) {
        while (end < map->count && bins[end].key - bins[first].key < RECORD_BINS)
            end++;
        while (put_record(writer, bins + first, end - first))
            continue;
    }
}

/* The file has no room for a note. Of a flight recorder's files, only the first of an executable is
 * explained. */
static void explain(const struct profile *profile, module_id program,
                    const struct histogram *histogram)
{
    static uint64_t explained;
    const char *path = profile_text(profile, profile->modules[program].path);
    uint64_t hash = hash_bytes(path, strlen(path));
    if (!program || hash == explained)
        return;
    explained = hash;
    double total = profile_weight(profile);
    message("gprof -p %s FILE reads this, unless that program is stripped; the file has no call "
            "counts or call graph, since a sampler sees no calls",
            path);
    message("without -l, gprof may take a clone such as f.isra.0 for the function before it");
    if (histogram->in_callees > 0)
        message("%s of it is in libraries%s, and counts for the innermost function of that "
                "executable",
                text_percent(weight_percent(histogram->in_callees, total)).text,
                histogram->has_interpreted_callees ? " or interpreted code" : "");
    if (histogram->outside > 0)
        message("%s of it has no frame in that executable, and counts only in gprof's total%s",
                text_percent(weight_percent(histogram->outside, total)).text,
                has_several_processes(profile) ? "; -m NAME picks another program" : "");
}

void gmon_write(FILE *out, const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct gmon_writer writer = {out, choose_ticks(profile), has_32_bit_addresses(profile)};
    module_id program = main_program(profile);
    struct histogram histogram = count_ticks(profile, program, writer.ticks.per_weight);
    const uint32_t version_and_spare[4] = {GMON_VERSION};
    fputs("gmon", out);
    fwrite(version_and_spare, sizeof version_and_spare, 1, out);
    put_records(&writer, &histogram.bins);
    explain(profile, program, &histogram);
    int_map_free(&histogram.bins);
}
