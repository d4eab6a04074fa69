#include "analysis/time_groups.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/run_filter.h"
#include "profile/view/idle.h"
#include "profile/view/runs.h"

uint64_t time_group_key(struct time_judge *judge, const struct thread *thread,
                        const struct run *run, enum time_use use)
{
    struct call_sites *sites = time_judge_sites(judge);
    const struct profile *profile = sites->profile;
    if (use == USE_QUEUED)
        return hash_mix(use, profile->processes[thread->process].limits.cgroup);
    /* Without threads, or without states, only the function tells one thing from another. */
    bool by_function = use == USE_UNKNOWN || (use == USE_RUNNING && profile->traits & ON_CPU_ONLY);
    if (!by_function)
        return doing_key(judge, thread, run, use);
    frame_id site = profile->stacks[call_site(sites, run->activity.stack)].frame;
    return hash_mix(use, profile->frames[site].name);
}

static bool is_on_other_process(const struct profile *profile, const struct thread *thread,
                                const struct wait *wait)
{
    bool is_client = wait->kind == WAIT_SOCKET && wait->flags & WAIT_CONNECTED;
    return (is_client || (wait->kind == WAIT_PIPE && wait->peer)) &&
           wait->peer != thread_pid(profile, thread);
}

static void add_share(struct time_groups *groups, struct time_judge *judge, enum time_use use,
                      struct share share)
{
    uint64_t key = time_group_key(judge, share.thread, share.run, use);
    uint64_t *slot = int_map_slot(&groups->by_key, key);
    if (!*slot) {
        ARRAY_PUSH(groups->items, groups->count, groups->capacity,
                   (struct time_group){.key = key, .use = use});
        *slot = groups->count;
    }
    shares_add(&groups->items[*slot - 1].shares, share);
}

static void add_thread(struct time_groups *groups, struct time_judge *judge,
                       struct run_filter *filter, size_t index)
{
    const struct profile *profile = filter->profile;
    const struct thread *thread = &profile->threads[index];
    struct thread_time *time = &groups->threads[index];
    double total = 0;
    int64_t first = 0, last = 0, covered = 0;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        struct run part = *run;
        if (!filter_time(filter->options, profile->unit, &part))
            continue;
        first = covered ? first : part.start;
        last = run_end(&part);
        covered += part.duration;
        total += part.weight;
        if (!filter->threads[index])
            continue;
        enum time_use use = time_use_of(judge, thread, run);
        time->total = total;
        time->uses[use] += part.weight;
        bool counts = use == USE_IDLE ? is_on_other_process(profile, thread, &run->activity.wait)
                                      : use != USE_UNKNOWN || run->activity.state == STATE_UNKNOWN;
        if (counts && run_filter_keeps(filter, run))
            add_share(groups, judge, use, (struct share){thread, run, part.weight});
    }
    /* A profile that was saved with a filter has gaps, whose time passed all the same. */
    double with_gaps = thread->members == 1 && covered && last - first > covered
                           ? total * (double)(last - first) / (double)covered
                           : total;
    time->life = filter->threads[index] ? with_gaps : 0;
    if (profile->traits & ON_CPU_ONLY)
        groups->span += time->total;
    else
        groups->span = fmax(groups->span, with_gaps / fmax(thread->members, 1));
}

struct time_groups time_groups_find(struct time_judge *judge, const struct view_options *options)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct time_groups groups = {.threads =
                                     must_calloc(profile->thread_count, sizeof *groups.threads)};
    struct run_filter filter;
    struct thread in_range = {0};
    run_filter_open(&filter, profile, options);
    for (size_t t = 0; t < profile->thread_count; t++) {
        struct thread_time *time = &groups.threads[t];
        add_thread(&groups, judge, &filter, t);
        if (time->total > 0 && time->uses[USE_IDLE] >= time->total) {
            filter_runs(options, profile->unit, &profile->threads[t], &in_range);
            time->is_idle = idle_hides(judge, &profile->threads[t], &in_range, NULL);
        }
    }
    free(in_range.runs);
    run_filter_close(&filter);
    return groups;
}

void time_groups_free(struct time_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free(groups->items[i].shares.items);
    free(groups->items);
    free(groups->threads);
    int_map_free(&groups->by_key);
}
