#include "analysis/stalls.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/run_filter.h"
#include "profile/gaps.h"
#include "profile/view/runs.h"

enum {
    MOST_EXPLAINED = 300, /* looking at all other threads is slow */
    END_SLACK = 5,        /* stretches that end within a fifth of their length are one stall */
};

/* A stretch, and what most of it was spent on. */
struct part {
    struct stretch stretch;
    struct share_list shares; /* the runs of that */
    enum time_use use;
    stack_id work; /* as in `struct stall` */
    uint64_t key, place;
    double weight;
};

struct part_list {
    struct part *items;
    size_t count, capacity;
    size_t lifelong;
};

bool stalls_check_profile(const struct profile *profile, struct error *error)
{
    if (!(profile->traits & HAS_TIMES) || profile->traits & ON_CPU_ONLY) {
        error_set(error, "--stalls needs the times at which threads waited, and this profile has "
                         "none");
        return error_cure(error, "wallprof's own recordings have them; save one as .data or .json");
    }
    for (size_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].members > 1)
            return error_set(error, "this profile was saved with --group, so --stalls cannot tell "
                                    "its threads apart");
    return true;
}

/* `shares` is empty if the filter keeps none of it. */
static struct part describe(struct time_judge *judge, struct run_filter *filter,
                            const struct stretch *stretch)
{
    const struct thread *thread = stretch->thread;
    struct part part = {.stretch = *stretch};
    struct int_map tally = {0};
    for (const struct run *run = &thread->runs[stretch->first]; run <= &thread->runs[stretch->last];
         run++) {
        tally_add(&tally, doing_key(judge, thread, run, time_use_of(judge, thread, run)),
                  run->weight);
        part.weight += run->weight;
    }
    part.key = part.place = tally_heaviest(&tally).key;
    int_map_free(&tally);
    for (const struct run *run = &thread->runs[stretch->first]; run <= &thread->runs[stretch->last];
         run++) {
        enum time_use use = time_use_of(judge, thread, run);
        struct run in_range = *run;
        if (doing_key(judge, thread, run, use) != part.key || !run_filter_keeps(filter, run) ||
            !filter_time(filter->options, filter->profile->unit, &in_range))
            continue;
        part.use = use;
        shares_add(&part.shares, (struct share){thread, run, run->weight});
    }
    if (stretch->call) {
        part.work =
            call_site(time_judge_sites(judge), stretch->callee ? stretch->callee : stretch->call);
        frame_id function = filter->profile->stacks[part.work].frame;
        part.place = hash_mix(part.key, filter->profile->frames[function].name);
    }
    part.place = hash_mix(part.place, clock_key(filter->profile, thread));
    return part;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    if (a->stretch.end != b->stretch.end)
        return a->stretch.end < b->stretch.end ? -1 : 1;
    return (a->stretch.thread > b->stretch.thread) - (a->stretch.thread < b->stretch.thread);
}

/* By place, then by end. */
static struct part_list find_parts(struct time_judge *judge, const struct view_options *options,
                                   const struct stretch_query *query)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct run_filter filter;
    struct stretch_list stretches = {0};
    struct part_list parts = {0};
    run_filter_open(&filter, profile, options);
    for (size_t t = 0; t < profile->thread_count; t++)
        if (filter.threads[t] && profile->threads[t].run_count)
            stretches_find(&stretches, judge, &profile->threads[t], query);
    for (size_t i = 0; i < stretches.count; i++) {
        struct part part = describe(judge, &filter, &stretches.items[i]);
        if (part.shares.count)
            ARRAY_PUSH(parts.items, parts.count, parts.capacity, part);
    }
    if (parts.count)
        qsort(parts.items, parts.count, sizeof *parts.items, compare_parts);
    parts.lifelong = stretches.lifelong;
    free(stretches.items);
    run_filter_close(&filter);
    return parts;
}

/* How many parts, from the first, were held up together. */
static size_t count_together(const struct part *parts, size_t count, int64_t error)
{
    const struct stretch *first = &parts[0].stretch;
    int64_t slack = MAX(error, (first->end - first->start) / END_SLACK);
    struct int_map threads = {0};
    size_t together = 0;
    while (together < count && parts[together].place == parts[0].place &&
           parts[together].stretch.end - first->end <= slack &&
           parts[together].stretch.start < first->end &&
           !(*int_map_slot(&threads, (uintptr_t)parts[together].stretch.thread))++)
        together++;
    int_map_free(&threads);
    return together;
}

/* Moves the shares of all parts into the first. */
static struct stall join(struct time_judge *judge, struct part *parts, size_t count)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct stall stall = {.start = INT64_MAX,
                          .work = parts[0].work,
                          .key = parts[0].key,
                          .threads = must_calloc(count, sizeof(const struct thread *)),
                          .stretches = must_calloc(count, sizeof(struct stretch))};
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &parts[i].stretch;
        stall.start = MIN(stall.start, stretch->start);
        stall.end = MAX(stall.end, stretch->end);
        stall.cost += (double)(stretch->end - stretch->start);
        stall.weight += parts[i].weight;
        stall.threads[i] = stretch->thread;
        stall.stretches[i] = *stretch;
        for (size_t k = 0; i && k < parts[i].shares.count; k++)
            shares_add(&parts[0].shares, parts[i].shares.items[k]);
    }
    stall.from_start =
        stall.start <= recorded_since(profile, stall.start) + timing_error(profile) &&
        !(profile->traits & WHOLE_RUN);
    stall.to_end = stall.end >= recorded_until(profile, stall.end - 1) - timing_error(profile) &&
                   !(profile->traits & WHOLE_RUN);
    stall.stalled = doing_of(judge, &parts[0].shares, parts[0].use, NULL);
    stall.stalled.thread_count = count;
    stall.stalled.like_count = 0;
    for (size_t i = 0; i < count; i++)
        if (pool_key(profile, stall.threads[i]) == pool_key(profile, stall.stalled.thread))
            stall.stalled.like_count++;
        else
            stall.stalled.other = stall.threads[i];
    if (stall.work && stall.stalled.use != USE_BLOCKED)
        stall.stalled.site = stall.work;
    return stall;
}

static void explain(struct time_judge *judge, struct stall *stall, const struct share_list *waits)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct int_map known = {0};
    if (stall->stalled.use == USE_BLOCKED)
        stall->causes = causes_find(judge, waits, stall->start, stall->end);
    for (size_t i = 0; i < stall->stalled.thread_count; i++)
        int_map_slot(&known, (uint64_t)(stall->threads[i] - profile->threads));
    for (size_t i = 0; i < stall->causes.count; i++)
        if (stall->causes.items[i].doing.run)
            int_map_slot(&known,
                         (uint64_t)(stall->causes.items[i].doing.thread - profile->threads));
    stall->meanwhile_count = meanwhile_find(judge, stall->stalled.thread, stall->start, stall->end,
                                            &known, stall->meanwhile);
    int_map_free(&known);
}

struct joined {
    struct stall stall;
    const struct share_list *shares;
};

static int compare_starts(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->threads[0] > b->threads[0]) - (a->threads[0] < b->threads[0]);
}

static int compare_costs(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    return a->cost != b->cost ? (a->cost < b->cost ? 1 : -1) : compare_starts(a, b);
}

struct stall_list stalls_query(struct time_judge *judge, const struct view_options *options,
                               const struct stretch_query *query)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct stall_list list = {0};
    struct error unfit;
    if (!stalls_check_profile(profile, &unfit))
        return list;
    struct part_list parts = find_parts(judge, options, query);
    struct joined *joined = must_calloc(parts.count, sizeof *joined);
    size_t count = 0;
    for (size_t i = 0, together; i < parts.count; i += together) {
        together = count_together(&parts.items[i], parts.count - i, timing_error(profile));
        joined[count++] =
            (struct joined){join(judge, &parts.items[i], together), &parts.items[i].shares};
    }
    struct int_map explained = {0};
    qsort(joined, count, sizeof *joined, compare_costs);
    for (size_t i = 0; i < count; i++) {
        if (!(*int_map_slot(&explained, joined[i].stall.key))++ || i < MOST_EXPLAINED)
            explain(judge, &joined[i].stall, joined[i].shares);
        ARRAY_PUSH(list.stalls, list.count, list.capacity, joined[i].stall);
    }
    if (list.count)
        qsort(list.stalls, list.count, sizeof *list.stalls, compare_starts);
    for (size_t i = 0; i < parts.count; i++)
        free(parts.items[i].shares.items);
    list.lifelong = parts.lifelong;
    free(parts.items);
    free(joined);
    int_map_free(&explained);
    return list;
}

struct stall_list stalls_find(struct time_judge *judge, const struct view_options *options,
                              double shortest)
{
    return stalls_query(judge, options,
                        &(struct stretch_query){.shortest = llround(shortest * 1e6)});
}

void stalls_free(struct stall_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free((void *)list->stalls[i].threads);
        free(list->stalls[i].stretches);
        free(list->stalls[i].causes.items);
    }
    free(list->stalls);
    *list = (struct stall_list){0};
}
