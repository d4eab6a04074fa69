#include "profile/join.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "profile/join_notes.h"
#include "profile/join_processes.h"
#include "profile/weight.h"

enum {
    /* Microseconds by which the clock may move against the recording without a note. */
    CLOCK_SLACK = 1000000
};

struct joiner {
    struct profile *joined; /* NULL before the first part */
    int64_t from;           /* then the offset of the join */
    size_t run_count, most_runs;
    bool is_out_of_order; /* a part has filled a gap */
    int64_t sampled;      /* the time that the rounds stand for */
    int64_t load_time;    /* and that of which the load is known */
    int64_t clock_step;
    struct process_joiner processes;
    struct int_map notes;
};

struct joiner *joiner_new(int64_t from, size_t most_runs)
{
    struct joiner *joiner = must_malloc(sizeof *joiner);
    *joiner = (struct joiner){.from = from, .most_runs = most_runs};
    return joiner;
}

static void begin(struct joiner *joiner, const struct profile *first)
{
    const struct metadata *meta = &first->meta;
    joiner->from = MIN(MAX(joiner->from, meta->offset), meta->offset + meta->duration);
    joiner->joined = profile_new(first->traits);
    joiner->joined->unit = first->unit;
    joiner->joined->meta = (struct metadata){
        .started = meta->started ? meta->started + joiner->from - meta->offset : 0,
        .recording = meta->recording,
        .offset = joiner->from};
}

static void add_gap(struct profile *joined, int64_t start, int64_t end)
{
    if (joined->gap_count && joined->gaps[joined->gap_count - 1].end == start)
        joined->gaps[joined->gap_count - 1].end = MAX(start, end);
    else if (start < end)
        ARRAY_PUSH(joined->gaps, joined->gap_count, joined->gap_capacity, (struct gap){start, end});
}

/* Divides what the join lacks into the part's fresh time and the gaps that remain. Both lists of
 * gaps are in order, so `*next`, the place in the part's, only moves on. */
static void fill_gap(struct joining *part, struct gap lacking, size_t *next)
{
    const struct profile *from = part->copy.from;
    int64_t delay = part->copy.delay, at = lacking.start;
    for (; *next <= from->gap_count; ++*next) {
        int64_t start = delay + (*next ? from->gaps[*next - 1].end : 0);
        int64_t end =
            delay + (*next < from->gap_count ? from->gaps[*next].start : from->meta.duration);
        struct time_span fresh = {MAX(start, at), MIN(end, lacking.end)};
        if (fresh.start < fresh.end) {
            add_gap(part->copy.to, at, fresh.start);
            ARRAY_PUSH(part->fresh, part->fresh_count, part->fresh_capacity, fresh);
            at = fresh.end;
        }
        if (end > lacking.end)
            break;
    }
    add_gap(part->copy.to, at, lacking.end);
}

static void find_fresh_time(struct joiner *joiner, struct joining *part)
{
    struct profile *joined = joiner->joined;
    int64_t known = joined->meta.duration;
    joined->meta.duration = MAX(known, part->copy.delay + part->copy.from->meta.duration);
    part->follows_gap = part->copy.delay > known;
    add_gap(joined, known, joined->meta.duration);

    size_t kept = joined->gap_count, count = 0, capacity = 0, next = 0;
    while (kept && joined->gaps[kept - 1].end > part->copy.delay)
        kept--;
    struct gap *lacking = NULL;
    for (size_t i = kept; i < joined->gap_count; i++)
        ARRAY_PUSH(lacking, count, capacity, joined->gaps[i]);
    joined->gap_count = kept;
    for (size_t i = 0; i < count; i++)
        fill_gap(part, lacking[i], &next);
    free(lacking);
    joiner->is_out_of_order |= part->fresh_count && part->fresh[0].start < known;
}

/* Samples stay whole. */
static struct run clip_run(struct run run, struct time_span span, enum weight_unit unit)
{
    int64_t start = MAX(run.start, span.start), end = MIN(run.start + run.duration, span.end);
    if (end - start < run.duration) {
        double weight = run.weight * (double)(end - start) / (double)run.duration;
        run.weight = unit == UNIT_SAMPLES ? fmax(round(weight), 1) : weight;
    }
    run.start = start;
    run.duration = end - start;
    return run;
}

/* Where two parts overlap and both saw a run begin, the later knows its whole weight. */
static bool completes_last_run(struct thread *thread, const struct run *run, struct time_span span)
{
    struct run *last = thread->run_count ? &thread->runs[thread->run_count - 1] : NULL;
    if (!last || last->start != run->start || last->start + last->duration != span.start ||
        run->start + run->duration > span.end || !same_activity(&last->activity, &run->activity))
        return false;
    *last = *run;
    return true;
}

static void add_runs(struct joining *part, const struct thread *thread, size_t index)
{
    struct profile *joined = part->copy.to;
    size_t first = 0;
    for (size_t i = 0; i < thread->run_count; i++) {
        struct run run = thread->runs[i];
        run.start += part->copy.delay;
        while (first < part->fresh_count && part->fresh[first].end <= run.start)
            first++;
        int64_t end = run.start + MAX(run.duration, 1);
        for (size_t k = first; k < part->fresh_count && part->fresh[k].start < end; k++) {
            if (k == first)
                run.activity = copy_activity(&part->copy, &run.activity);
            struct run clipped = clip_run(run, part->fresh[k], joined->unit);
            if (!(joined->traits & HAS_TIMES) ||
                !completes_last_run(&joined->threads[index], &run, part->fresh[k]))
                profile_add_run(joined, index, &clipped);
        }
    }
}

static void add_threads(struct joiner *joiner, struct joining *part)
{
    const struct profile *from = part->copy.from;
    struct profile *joined = joiner->joined;
    part->threads = must_calloc(from->thread_count + 1, sizeof *part->threads);
    process_joiner_add(&joiner->processes, part);
    for (size_t t = 0; t < from->thread_count; t++) {
        size_t index = part->threads[t];
        if (index == SIZE_MAX)
            continue;
        size_t before = joined->threads[index].run_count;
        add_runs(part, &from->threads[t], index);
        joiner->run_count += joined->threads[index].run_count - before;
    }
    free(part->threads);
    if (joiner->run_count > joiner->most_runs && joined->traits & HAS_TIMES) {
        profile_forget_times(joined);
        profile_note(joined,
                     "after %zu changes of stack their order was dropped, to bound the memory; the "
                     "totals are whole, but for a timeline or stalls give fewer files",
                     joiner->most_runs);
    }
}

static void add_description(struct metadata *meta, const struct metadata *later)
{
    meta->process = later->process ? later->process : meta->process;
    meta->command = later->command ? later->command : meta->command;
    meta->pid = later->pid ? later->pid : meta->pid;
    meta->host = later->host ? later->host : meta->host;
    meta->kernel = later->kernel ? later->kernel : meta->kernel;
    meta->machine = later->machine ? later->machine : meta->machine;
    meta->engine = later->engine ? later->engine : meta->engine;
    meta->method = later->method ? later->method : meta->method;
    meta->recorder = later->recorder ? later->recorder : meta->recorder;
}

static void add_count(uint64_t *sum, uint64_t count, double share)
{
    *sum += share < 1 ? (uint64_t)round((double)count * share) : count;
}

static void add_metadata(struct joiner *joiner, struct joining *part)
{
    struct metadata *sum = &joiner->joined->meta, meta = copy_metadata(&part->copy);
    int64_t fresh = fresh_time(part, 0, meta.duration);
    int64_t recorded = profile_recorded_time(part->copy.from);
    double share = recorded ? (double)fresh / (double)recorded : 1;
    add_description(sum, &meta);
    add_count(&sum->rounds, meta.rounds, share);
    add_share(&joiner->sampled, meta.duration - meta.unsampled, share);
    add_count(&sum->pauses.count, meta.pauses.count, share);
    add_share(&sum->pauses.total, meta.pauses.total, share);
    sum->pauses.longest = MAX(sum->pauses.longest, meta.pauses.longest);
    if (meta.load.cpus) {
        sum->load.cpus = meta.load.cpus;
        sum->load.load = meta.load.load;
        add_share(&sum->load.busy, meta.load.busy, share);
        add_share(&sum->load.stolen, meta.load.stolen, share);
        joiner->load_time += fresh;
    }
    int64_t step = meta.started - part->copy.delay - sum->started;
    if (meta.started && sum->started && llabs(step) > llabs(joiner->clock_step))
        joiner->clock_step = step;
}

void joiner_add(struct joiner *joiner, const struct profile *profile)
{
    if (!joiner->joined)
        begin(joiner, profile);
    struct joining part = {0};
    copy_begin(&part.copy, profile, joiner->joined);
    part.copy.delay = profile->meta.offset - joiner->from;
    find_fresh_time(joiner, &part);
    /* The last slice may have no time, but only the closing notes. */
    if (part.fresh_count || !profile->meta.duration) {
        joiner->joined->traits |= profile->traits & ~(uint32_t)HAS_TIMES;
        add_threads(joiner, &part);
        add_metadata(joiner, &part);
        for (module_id module = 1; module < profile->module_count; module++)
            copy_module(&part.copy, module);
        join_notes(&joiner->notes, &part.copy);
    }
    copy_end(&part.copy);
    free(part.fresh);
}

static int compare_starts(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort_runs(struct profile *joined, size_t index)
{
    struct thread *thread = &joined->threads[index];
    size_t count = thread->run_count;
    if (count)
        qsort(thread->runs, count, sizeof *thread->runs, compare_starts);
    thread->run_count = 0;
    for (size_t i = 0; i < count; i++)
        profile_add_run(joined, index, &thread->runs[i]);
}

/* The load's sums are read against the whole duration. */
static void finish_load(const struct joiner *joiner, struct metadata *meta)
{
    struct machine_load known = meta->load;
    if (joiner->load_time == meta->duration)
        return;
    double factor = (double)meta->duration / (double)MAX(joiner->load_time, 1);
    meta->load = factor > 1.1 ? (struct machine_load){0}
                              : (struct machine_load){known.cpus, known.load,
                                                      llround((double)known.busy * factor),
                                                      llround((double)known.stolen * factor)};
}

struct profile *joiner_finish(struct joiner *joiner)
{
    struct profile *joined = joiner->joined;
    for (size_t t = 0; t < joined->thread_count; t++)
        if (joiner->is_out_of_order && joined->traits & HAS_TIMES)
            sort_runs(joined, t);
    process_joiner_finish(&joiner->processes, joined);
    profile_reindex(joined);
    joined->meta.unsampled = MAX(joined->meta.duration - joiner->sampled, 0);
    finish_load(joiner, &joined->meta);
    if (joined->gap_count)
        joined->traits &= ~(uint32_t)WHOLE_RUN;
    note_gaps(joined);
    if (llabs(joiner->clock_step) > CLOCK_SLACK)
        profile_note(joined,
                     "the clock was set, or the machine slept, so later times of day are up to %s "
                     "off",
                     microseconds_text((double)llabs(joiner->clock_step)).text);
    int_map_free(&joiner->notes);
    free(joiner);
    return joined;
}

int part_order(const struct metadata *a, const struct metadata *b)
{
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->duration < b->duration) - (a->duration > b->duration);
}

static int compare_parts(const void *left, const void *right)
{
    const struct profile *const *a = left, *const *b = right;
    return part_order(&(*a)->meta, &(*b)->meta);
}

struct profile *profile_join(struct profile *const *parts, size_t count)
{
    struct profile **sorted = must_calloc(count, sizeof(struct profile *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = parts[i];
    qsort(sorted, count, sizeof(struct profile *), compare_parts);
    struct joiner *joiner = joiner_new(0, SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        joiner_add(joiner, sorted[i]);
    free(sorted);
    return joiner_finish(joiner);
}
