#include "analysis/meanwhile.h"

#include <stdlib.h>

#include "analysis/stretches.h"
#include "profile/gaps.h"
#include "profile/view/runs.h"

enum {
    PROBES = 10,
    MOST_PROBES = 7,
};

/* Threads that did one thing. */
struct candidate {
    struct share_list shares;
    enum time_use use;
    bool ends_with_stall;
    size_t order;
};

struct search {
    struct time_judge *judge;
    int64_t start, end, error;
    struct candidate *candidates;
    size_t count, capacity;
    struct int_map by_key;
};

struct probe {
    const struct run *run;
    enum time_use use;
    uint64_t key;
};

/* A thread that takes turns on a CPU does one thing. */
static struct probe probe_at(struct search *search, const struct thread *thread, int64_t time)
{
    struct probe probe = {.run = thread_run_at(thread, time)};
    if (probe.run) {
        probe.use = time_use_of(search->judge, thread, probe.run);
        probe.use = probe.use == USE_QUEUED ? USE_RUNNING : probe.use;
        probe.key = doing_key(search->judge, thread, probe.run, probe.use);
    }
    return probe;
}

static int64_t probe_time(int64_t start, int64_t length, int index)
{
    return start + length / PROBES * index + length / PROBES / 2;
}

static bool is_the_rule(struct search *search, const struct thread *thread, uint64_t key)
{
    int64_t birth = thread->runs[0].start, length = search->end - search->start;
    const struct profile *profile = time_judge_sites(search->judge)->profile;
    int64_t outside = recorded_between(profile, birth, thread_end(thread)) - length;
    int hits = 0;
    for (int i = 0; outside > search->error && i < PROBES; i++) {
        int64_t time = recorded_after(profile, birth, probe_time(0, outside, i));
        hits += probe_at(search, thread,
                         time < search->start ? time : recorded_after(profile, time, length))
                    .key == key;
    }
    return hits >= MOST_PROBES;
}

/* Whoever ends a stall wakes just before it ends, while those that wait on it wake after. */
static bool woke_at_the_end(const struct search *search, const struct thread *thread,
                            const struct run *run)
{
    const struct profile *profile = time_judge_sites(search->judge)->profile;
    return profile->traits & HAS_WAITS && !(run->activity.wait.flags & WAIT_RENEWED) &&
           run->start <= search->start + search->error &&
           run_end(run) >= search->end - search->error && run_end(run) <= search->end &&
           search->end < recorded_until(profile, search->end - 1) - search->error &&
           run_end(run) < thread_end(thread);
}

static struct candidate *candidate_for(struct search *search, struct probe probe)
{
    uint64_t *slot = int_map_slot(&search->by_key, probe.key);
    if (!*slot) {
        ARRAY_PUSH(search->candidates, search->count, search->capacity,
                   (struct candidate){.use = probe.use, .order = search->count});
        *slot = search->count;
    }
    return &search->candidates[*slot - 1];
}

static void look_at(struct search *search, const struct thread *thread)
{
    int64_t length = search->end - search->start;
    struct probe middle = probe_at(search, thread, search->start + length / 2);
    if (!middle.run || middle.use == USE_UNKNOWN)
        return;
    bool ends_with_stall = woke_at_the_end(search, thread, middle.run);
    /* A client's next request, or a timer, may end a stall. Other idle threads wake all the time.
     */
    enum wait_kind kind = middle.run->activity.wait.kind;
    bool may_end_it = ends_with_stall && (kind == WAIT_SOCKET || kind == WAIT_TIMER);
    if (middle.use == USE_IDLE ? !may_end_it : is_the_rule(search, thread, middle.key))
        return;
    struct probe probes[PROBES];
    size_t hits = 0;
    for (int i = 0; i < PROBES; i++) {
        probes[hits] = probe_at(search, thread, probe_time(search->start, length, i));
        hits += probes[hits].key == middle.key;
    }
    if (hits < MOST_PROBES)
        return;
    struct candidate *candidate = candidate_for(search, middle);
    candidate->ends_with_stall |= ends_with_stall;
    for (size_t i = 0; i < hits; i++)
        shares_add(&candidate->shares, (struct share){thread, probes[i].run, 1});
}

/* A cause is rather one thread than many, which are more likely to be held up too. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if ((a->use == USE_IDLE) != (b->use == USE_IDLE))
        return a->use == USE_IDLE ? 1 : -1;
    if (a->ends_with_stall != b->ends_with_stall)
        return a->ends_with_stall ? -1 : 1;
    if (a->shares.count != b->shares.count)
        return a->shares.count < b->shares.count ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

size_t meanwhile_find(struct time_judge *judge, const struct thread *member, int64_t start,
                      int64_t end, const struct int_map *stalled, struct doing out[MOST_MEANWHILE])
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct search search = {
        .judge = judge, .start = start, .end = end, .error = timing_error(profile)};
    for (size_t t = 0; t < profile->thread_count; t++)
        if (!int_map_find(stalled, t) &&
            clock_key(profile, &profile->threads[t]) == clock_key(profile, member))
            look_at(&search, &profile->threads[t]);
    if (search.count)
        qsort(search.candidates, search.count, sizeof *search.candidates, compare_candidates);
    size_t found = 0;
    for (size_t i = 0; i < search.count; i++) {
        const struct candidate *candidate = &search.candidates[i];
        if (found < MOST_MEANWHILE)
            out[found++] = doing_of(judge, &candidate->shares, candidate->use, NULL);
        free(candidate->shares.items);
    }
    free(search.candidates);
    int_map_free(&search.by_key);
    return found;
}
