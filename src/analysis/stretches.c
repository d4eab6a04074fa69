#include "analysis/stretches.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "profile/view/runs.h"
#include "profile/weight.h"

enum {
    FEWEST_SAMPLES = 3,
    TRACE_ERROR = 20000, /* microseconds: the trace engine spreads short spans over a slice */
    PROBES = 64,
    NEARBY_RUNS = 256,
};

/* So many samples in a row in one call must be less likely than this in the whole recording, if
 * they were of many short calls. */
static const double BY_CHANCE = 0.01;
/* A thread that spends more than this share of its life in one call does not usually move. */
static const double NEARLY_ALWAYS = 0.95;
/* What follows a call that took so much of a thread's life is not compared with it. Beside a long
 * stall, all the usual work would seem rare. */
static const double PHASE = 0.25;
/* Long stays in a call that has more of a thread's time are its rule, and no repeated stall. */
static const double SELDOM = 1.0 / 3;
/* A caller is named in place of its callee if it lasted so much longer, and by more than a
 * sample could. */
static const double MUCH_LONGER = 1.25;

/* The stacks of all runs from `first` on have begun with `stack`. */
struct open_call {
    stack_id stack;
    size_t first;
};

struct search {
    const struct profile *profile;
    struct time_judge *judge;
    const struct thread *thread;
    struct stretch_query query;
    int64_t error;
    uint8_t *uses; /* by run */
    bool rests;    /* it is idle at times */
    struct stretch_list waits, works;
    struct stretch last_piece; /* the latest unbroken wait, of any length */
    struct stretch last_phase; /* the latest call that took much of the thread's life */
    struct open_call *calls;   /* outermost first */
    size_t call_count, call_capacity;
};

int64_t timing_error(const struct profile *profile)
{
    /* Sampling is jittered, so a round may be twice as long as the mean. */
    return MAX(llround(2 * weight_interval(profile)), TRACE_ERROR);
}

static struct stretch stretch_of(const struct search *search, size_t first, size_t last)
{
    const struct run *runs = search->thread->runs;
    return (struct stretch){search->thread,       first, last, runs[first].start,
                            run_end(&runs[last]), 0};
}

static int64_t length_of(const struct stretch *stretch)
{
    return stretch->end - stretch->start;
}

static double count_samples(const struct search *search, const struct stretch *stretch)
{
    if (search->profile->unit != UNIT_SAMPLES)
        return (double)length_of(stretch) / TRACE_ERROR;
    double samples = 0;
    for (size_t i = stretch->first; i <= stretch->last; i++)
        samples += search->thread->runs[i].weight;
    return samples;
}

static double life_of(const struct thread *thread)
{
    return (double)(thread_end(thread) - thread->runs[0].start);
}

static bool follows(const struct search *search, size_t index)
{
    const struct run *run = &search->thread->runs[index];
    return run->start - run_end(run - 1) <= search->error;
}

static bool is_unbroken_wait(const struct search *search, size_t index)
{
    return search->uses[index] == USE_STOPPED ||
           (search->uses[index] == USE_BLOCKED && search->profile->traits & HAS_WAITS &&
            !(search->thread->runs[index].activity.wait.flags & WAIT_RENEWED));
}

static bool has_same_wait(const struct search *search, size_t a, size_t b)
{
    const struct activity *one = &search->thread->runs[a].activity;
    const struct activity *other = &search->thread->runs[b].activity;
    return one->stack == other->stack && search->uses[a] == search->uses[b] &&
           (one->wait.object == other->wait.object || !one->wait.object || !other->wait.object);
}

bool wait_may_time_out(const struct wait *wait)
{
    return wait->kind == WAIT_POLL || (wait->kind == WAIT_FUTEX && wait->flags & WAIT_TIMED);
}

/* A thread that waits for a lock or a condition may wake only to check on a timeout. A second
 * sync, read or untimed wait is another piece of work. */
static bool may_wait_on(const struct search *search, const struct stretch *before, size_t index)
{
    const struct run *run = &search->thread->runs[index];
    if (!wait_may_time_out(&run->activity.wait) || run->start - before->end > 2 * search->error)
        return false;
    for (size_t i = before->last + 1; i < index; i++)
        if (search->uses[i] != USE_RUNNING && search->uses[i] != USE_QUEUED &&
            !has_same_wait(search, i, index))
            return false;
    return has_same_wait(search, before->last, index);
}

static bool is_long(const struct search *search, const struct stretch *wait)
{
    return length_of(wait) >= search->query.shortest &&
           (search->profile->unit != UNIT_SAMPLES || count_samples(search, wait) >= FEWEST_SAMPLES);
}

/* A long wait takes in one short one at each end. More are contention, and no longer one wait. */
static void add_wait(struct search *search, size_t first, size_t last)
{
    struct stretch_list *waits = &search->waits;
    const struct run *runs = search->thread->runs;
    /* The first sample of a wait is marked as renewed if the one before was in the same place. */
    size_t lead = first && has_same_wait(search, first - 1, first) && follows(search, first) &&
                  runs[first - 1].activity.wait.flags & WAIT_RENEWED &&
                  search->profile->unit == UNIT_SAMPLES && runs[first - 1].weight <= 1;
    struct stretch piece = stretch_of(search, first - lead, last), before = search->last_piece;
    bool goes_on = before.thread && may_wait_on(search, &before, first);
    search->last_piece = piece;
    if (goes_on && waits->count && waits->items[waits->count - 1].last == before.last &&
        (is_long(search, &before) || is_long(search, &piece)))
        waits->items[waits->count - 1] =
            stretch_of(search, waits->items[waits->count - 1].first, last);
    else if (is_long(search, &piece))
        ARRAY_PUSH(waits->items, waits->count, waits->capacity,
                   stretch_of(search, goes_on ? before.first : piece.first, last));
}

static void find_waits(struct search *search)
{
    for (size_t first = 0, last; first < search->thread->run_count; first = last + 1) {
        last = first;
        if (!is_unbroken_wait(search, first))
            continue;
        while (last + 1 < search->thread->run_count && is_unbroken_wait(search, last + 1) &&
               has_same_wait(search, last, last + 1) && follows(search, last + 1))
            last++;
        add_wait(search, first, last);
    }
}

/* Ids rise along a path, so stepping back from the higher one finds where two paths meet. */
static stack_id common_start(const struct profile *profile, stack_id a, stack_id b)
{
    while (a != b)
        if (a > b)
            a = profile->stacks[a].parent;
        else
            b = profile->stacks[b].parent;
    return a;
}

bool run_is_in_call(const struct profile *profile, const struct run *run, stack_id call)
{
    return common_start(profile, run->activity.stack, call) == call;
}

/* The first of the runs that the stretch is compared with. */
static size_t first_compared(const struct search *search, const struct stretch *stretch)
{
    const struct stretch *phase = &search->last_phase;
    return phase->thread && phase->last < stretch->first ? phase->last + 1 : 0;
}

/* The share of the thread's other time that is in the same call, from evenly spaced probes. */
static double usual_share(const struct search *search, const struct stretch *stretch)
{
    const struct thread *thread = search->thread;
    int64_t birth = thread->runs[first_compared(search, stretch)].start;
    int64_t outside = thread_end(thread) - birth - length_of(stretch);
    size_t hits = 0;
    for (int64_t i = 0; i < PROBES; i++) {
        int64_t time = birth + llround((double)outside * ((double)i + 0.5) / PROBES);
        const struct run *run =
            thread_run_at(thread, time < stretch->start ? time : time + length_of(stretch));
        hits += run && run_is_in_call(search->profile, run, stretch->call);
    }
    double probes = fmin(PROBES, 2.0 * (double)outside / (double)search->error);
    return ((double)hits / PROBES * probes + 1) / (probes + 2);
}

/* How often a sample outside the call is followed by one in it, near the stretch. For short calls
 * that is their share too, but an earlier stall in the same call counts only once. */
static double entry_rate(const struct search *search, const struct stretch *stretch)
{
    size_t end = MIN(search->thread->run_count, stretch->last + NEARBY_RUNS);
    double entries = 0, outside = 0;
    bool was_in = true;
    size_t before = MIN(stretch->first - first_compared(search, stretch), NEARBY_RUNS);
    for (size_t i = stretch->first - before; i < end; i++) {
        bool is_in = run_is_in_call(search->profile, &search->thread->runs[i], stretch->call);
        struct stretch run = stretch_of(search, i, i);
        entries += is_in && !was_in && i != stretch->first;
        outside += is_in ? 0 : count_samples(search, &run);
        was_in = is_in;
    }
    return (entries + 1) / (outside + 2);
}

/* In a part of a longer recording, a stretch whose start was seen is no thread's whole life. */
static bool began_in_a_part(const struct search *search, const struct stretch *stretch)
{
    return search->profile->meta.recording && stretch->first &&
           stretch->start > search->thread->runs[0].start + search->error;
}

/* The end of such a part is not the end of a thread that is still there. */
static bool is_first_or_last_phase(const struct search *search, const struct stretch *stretch)
{
    const struct metadata *meta = &search->profile->meta;
    bool goes_on = meta->recording && stretch->end >= meta->duration - search->error;
    return !stretch->first || (stretch->last + 1 == search->thread->run_count && !goes_on);
}

/* A thread that is seen to wake may as well have left the call and come back. */
static bool is_mostly_renewed(const struct search *search, const struct stretch *stretch)
{
    int64_t renewed = 0;
    for (size_t i = stretch->first; i <= stretch->last; i++)
        if (search->thread->runs[i].activity.wait.flags & WAIT_RENEWED)
            renewed += search->thread->runs[i].duration;
    return renewed > length_of(stretch) / 2;
}

/* The steps of a program that never rests are its phases, unless one is far from its rule. */
static bool is_unusual(const struct search *search, const struct stretch *stretch)
{
    double life = life_of(search->thread);
    double length = (double)length_of(stretch), samples = count_samples(search, stretch);
    if (samples < FEWEST_SAMPLES || is_mostly_renewed(search, stretch) ||
        (length > NEARLY_ALWAYS * life && !began_in_a_part(search, stretch)))
        return false;
    if (!search->rests &&
        (is_first_or_last_phase(search, stretch) || search->profile->traits & WHOLE_RUN))
        return false;
    double tries = samples * fmax(life, (double)search->query.horizon) / length;
    double highest = pow(BY_CHANCE / tries, 1 / samples), share = usual_share(search, stretch);
    return share < highest ||
           (search->rests && share < SELDOM && entry_rate(search, stretch) < highest);
}

static int64_t time_covered(const struct stretch_list *list, const struct stretch *stretch)
{
    int64_t covered = 0;
    for (size_t i = list->count; i-- > 0 && list->items[i].end > stretch->start;)
        covered += MAX(0, MIN(list->items[i].end, stretch->end) -
                              MAX(list->items[i].start, stretch->start));
    return covered;
}

/* Calls end innermost first, so the stretches within this one are the last in the list. */
static void end_call(struct search *search, struct open_call call, size_t last)
{
    struct stretch stretch = stretch_of(search, call.first, last);
    stretch.call = call.stack;
    struct stretch_list *works = &search->works;
    if (length_of(&stretch) < search->query.shortest || !call.stack)
        return;
    size_t kept = works->count;
    int64_t longest = 0;
    for (; kept && works->items[kept - 1].start >= stretch.start; kept--)
        longest = MAX(longest, length_of(&works->items[kept - 1]));
    if ((double)length_of(&stretch) < MUCH_LONGER * (double)longest ||
        (longest && length_of(&stretch) <= longest + search->error) ||
        time_covered(&search->waits, &stretch) > length_of(&stretch) / 2 ||
        !is_unusual(search, &stretch))
        return;
    works->count = kept;
    ARRAY_PUSH(works->items, works->count, works->capacity, stretch);
}

/* Ends the open calls that `shared` does not begin with, before run `next`. */
static void end_calls(struct search *search, stack_id shared, size_t next)
{
    size_t first = next;
    while (search->call_count && search->calls[search->call_count - 1].stack > shared) {
        struct open_call call = search->calls[--search->call_count];
        end_call(search, call, next - 1);
        struct stretch ended = stretch_of(search, call.first, next - 1);
        if ((double)length_of(&ended) > PHASE * life_of(search->thread))
            search->last_phase = ended;
        first = call.first;
    }
    if (shared && (!search->call_count || search->calls[search->call_count - 1].stack != shared))
        ARRAY_PUSH(search->calls, search->call_count, search->call_capacity,
                   (struct open_call){shared, first});
}

/* Where a thread runs within its innermost function is chance, and no call. */
static stack_id innermost_call(const struct profile *profile, const struct run *run)
{
    stack_id stack = run->activity.stack;
    if (!state_is_ready(run->activity.state))
        return stack;
    while (profile->frames[profile->stacks[stack].frame].flags & FRAME_INLINED)
        stack = profile->stacks[stack].parent;
    return profile->stacks[stack].parent;
}

/* The long boxes of the thread's flame chart, between its idle times. */
static void find_works(struct search *search)
{
    const struct thread *thread = search->thread;
    stack_id previous = 0;
    for (size_t i = 0; i < thread->run_count; i++) {
        bool works = search->uses[i] != USE_IDLE && search->uses[i] != USE_STOPPED;
        stack_id stack = works ? innermost_call(search->profile, &thread->runs[i]) : 0;
        bool goes_on = previous && stack && follows(search, i);
        end_calls(search, goes_on ? common_start(search->profile, previous, stack) : 0, i);
        end_calls(search, stack, i);
        previous = stack;
    }
    end_calls(search, 0, thread->run_count);
}

/* A command's `sleep` does nothing else. A server's thread may be stuck from its birth. */
static void add_unless_lifelong(struct stretch_list *list, const struct search *search,
                                const struct stretch *stretch)
{
    int64_t life = search->profile->traits & WHOLE_RUN
                       ? thread_end(search->thread) - search->thread->runs[0].start
                       : search->profile->meta.duration;
    if (stretch->end <= search->query.ends_after)
        return;
    if ((double)length_of(stretch) < NEARLY_ALWAYS * (double)life ||
        began_in_a_part(search, stretch))
        ARRAY_PUSH(list->items, list->count, list->capacity, *stretch);
    else
        list->lifelong += !(search->profile->traits & WHOLE_RUN);
}

void stretches_find(struct stretch_list *list, struct time_judge *judge,
                    const struct thread *thread, const struct stretch_query *query)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct search search = {.profile = profile,
                            .judge = judge,
                            .thread = thread,
                            .query = *query,
                            .error = timing_error(profile),
                            .uses = must_malloc(thread->run_count)};
    for (size_t i = 0; i < thread->run_count; i++) {
        search.uses[i] = (uint8_t)time_use_of(judge, thread, &thread->runs[i]);
        search.rests |= search.uses[i] == USE_IDLE;
    }
    find_waits(&search);
    find_works(&search);
    for (size_t i = 0; i < search.waits.count; i++)
        add_unless_lifelong(list, &search, &search.waits.items[i]);
    for (size_t i = 0; i < search.works.count; i++)
        add_unless_lifelong(list, &search, &search.works.items[i]);
    free(search.uses);
    free(search.waits.items);
    free(search.works.items);
    free(search.calls);
}
