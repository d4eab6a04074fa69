#include "engine/trace/time_accounting.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"

static const int64_t FIRST_SLICE = 25 * MILLISECOND;

enum {
    /* The slice doubles with each so many runs, so memory grows with the logarithm of the time. */
    RUNS_PER_DOUBLING = 100000,
    /* How many observations a class carries into the next slice. Clock samples are spread evenly
     * over time, so one is enough; the stacks of waits come in bursts. */
    RUNNING_HISTORY = 1,
    WAITING_HISTORY = 32,
};

struct stack_share {
    struct activity activity;
    int64_t exact; /* time in this slice of the spans that had this stack */
    double weight; /* decides its part of the class's time without a stack */
    size_t draws;  /* from the last resampling */
};

struct span_class {
    struct activity fallback; /* for its time, if it has no observations */
    int64_t without_stack;
    int64_t in_pattern;
    struct stack_share *shares;
    size_t count, capacity;
    size_t observations; /* the spans or samples behind the weights */
    double weight;
    bool was_used; /* since the last compaction */
};

void time_accounting_init(struct time_accounting *accounting, struct collector *collector)
{
    *accounting = (struct time_accounting){
        .collector = collector,
        .slice = FIRST_SLICE,
        .unsampled = collector_named_stack(collector, FRAME_NAME_UNSAMPLED),
        .random = (uint64_t)collector->origin,
    };
}

void time_accounting_forget_runs(struct time_accounting *accounting)
{
    if (accounting->slice > FIRST_SLICE && accounting->runs < RUNS_PER_DOUBLING / 4)
        accounting->slice /= 2;
    accounting->runs = 0;
}

/* Each class of lengths is four times the last, from 8 microseconds up. */
static unsigned length_class(int64_t length)
{
    unsigned number = 0;
    for (length >>= 13; length > 0; length >>= 2)
        number++;
    return number;
}

static struct span_class *find_class(struct time_account *account, const struct span *span)
{
    static const enum thread_state states[] = {[SPAN_RUNNING] = STATE_RUNNING,
                                               [SPAN_PREEMPTED] = STATE_RUNNABLE,
                                               [SPAN_ASLEEP] = STATE_SLEEPING,
                                               [SPAN_WOKEN] = STATE_RUNNABLE};
    uint64_t key = (uint64_t)span->waker_name << 32 | length_class(span->length) << 8 | span->kind;
    uint64_t *slot = int_map_slot(&account->index, key);
    if (!*slot) {
        struct span_class class = {
            .fallback = {.stack = account->accounting->unsampled,
                         .state = states[span->kind],
                         .waker = span->waker_name},
        };
        ARRAY_PUSH(account->classes, account->count, account->capacity, class);
        *slot = account->count;
    }
    account->classes[*slot - 1].was_used = true;
    return &account->classes[*slot - 1];
}

static struct stack_share *find_share(struct span_class *class, const struct activity *activity)
{
    for (size_t i = 0; i < class->count; i++) {
        const struct activity *known = &class->shares[i].activity;
        if (known->stack == activity->stack && same_activity(known, activity))
            return &class->shares[i];
    }
    ARRAY_PUSH(class->shares, class->count, class->capacity,
               (struct stack_share){.activity = *activity});
    return &class->shares[class->count - 1];
}

static void add_observation(struct span_class *class, struct stack_share *share, double weight)
{
    share->weight += weight;
    class->weight += weight;
    class->observations++;
}

/* Systematic resampling in proportion to the weights, so that rare stacks keep their share. */
static void resample(struct span_class *class, uint64_t *random, size_t draws)
{
    double cumulative = random_fraction(random);
    size_t drawn = 0;
    for (size_t i = 0; i < class->count; i++) {
        cumulative += class->shares[i].weight / class->weight * (double)draws;
        size_t due =
            i + 1 == class->count || (size_t)cumulative > draws ? draws : (size_t)cumulative;
        class->shares[i].draws = due - drawn;
        drawn = due;
    }
}

static void emit(struct time_account *account, const struct activity *activity, int64_t length)
{
    struct time_accounting *accounting = account->accounting;
    int64_t start = (account->start - accounting->collector->origin) / MICROSECOND;
    account->start += length;
    int64_t duration = (account->start - accounting->collector->origin) / MICROSECOND - start;
    if (!account->wanted || duration <= 0)
        return;
    struct sample sample = {account->thread, {*activity, start, duration, (double)duration}};
    accounting->runs += collector_add(accounting->collector, sample);
    accounting->total += length;
    accounting->unknown += activity->stack == accounting->unsampled ? length : 0;
    if (accounting->runs >= RUNS_PER_DOUBLING) {
        accounting->runs = 0;
        accounting->slice *= 2;
    }
}

static struct activity as_several_waits(const struct activity *activity)
{
    struct activity marked = *activity;
    if (marked.state == STATE_SLEEPING || marked.state == STATE_DISK)
        marked.wait.flags |= WAIT_RENEWED;
    return marked;
}

static void emit_sum(struct time_account *account, const struct activity *activity, int64_t length)
{
    struct activity marked = as_several_waits(activity);
    emit(account, &marked, length);
}

static void emit_class(struct time_account *account, struct span_class *class)
{
    bool shared = class->observations > 0;
    if (shared)
        resample(class, &account->accounting->random, class->observations);
    else
        emit_sum(account, &class->fallback, class->without_stack);

    size_t draws = 0;
    int64_t given = 0;
    for (size_t i = 0; i < class->count; i++) {
        struct stack_share *share = &class->shares[i];
        draws += share->draws;
        int64_t due =
            shared ? class->without_stack * (int64_t)draws / (int64_t) class->observations : 0;
        emit_sum(account, &share->activity, share->exact + due - given);
        share->exact = 0;
        given = due;
    }
    class->without_stack = 0;
}

static void decay(struct span_class *class, uint64_t *random)
{
    size_t history = class->fallback.state == STATE_RUNNING ? RUNNING_HISTORY : WAITING_HISTORY;
    if (class->observations == 0)
        class->count = 0;
    if (class->observations <= history)
        return;
    resample(class, random, history);
    double each = class->weight / (double)class->observations;
    size_t kept = 0;
    for (size_t i = 0; i < class->count; i++) {
        class->shares[i].weight = each * (double)class->shares[i].draws;
        if (class->shares[i].draws)
            class->shares[kept++] = class->shares[i];
    }
    class->count = kept;
    class->observations = history;
    class->weight = each * (double)history;
}

void time_account_flush(struct time_account *account)
{
    for (size_t i = 0; i < account->count && account->start < account->end; i++) {
        emit_class(account, &account->classes[i]);
        decay(&account->classes[i], &account->accounting->random);
    }
}

void time_account_add_run(struct time_account *account, int64_t end,
                          const struct activity *activity)
{
    time_account_flush(account);
    if (end > account->end) {
        emit(account, activity, end - account->end);
        account->end = end;
    }
}

void time_account_add_estimate(struct time_account *account, int64_t end,
                               const struct activity *activity)
{
    struct activity marked = as_several_waits(activity);
    time_account_add_run(account, end, &marked);
}

void time_account_add_span(struct time_account *account, const struct span *span)
{
    int64_t amount = span->end - account->end;
    if (amount <= 0)
        return;
    struct activity activity = span->activity;
    bool is_long = span->length >= LONG_WAIT;
    if (is_long && !activity.stack)
        activity.stack = account->accounting->unsampled;
    if (is_long && span->length >= account->accounting->slice) {
        time_account_add_run(account, span->end, &activity);
        return;
    }

    struct span_class *class = find_class(account, span);
    class->in_pattern += amount;
    if (!activity.stack) {
        class->without_stack += amount;
    } else {
        struct stack_share *share = find_share(class, &activity);
        share->exact += amount;
        if (!is_long)
            add_observation(class, share, (double)amount);
    }
    account->end = span->end;
    if (account->end - account->start >= account->accounting->slice)
        time_account_flush(account);
}

void time_account_extrapolate(struct time_account *account, int64_t end)
{
    int64_t pattern = 0;
    for (size_t i = 0; i < account->count; i++)
        pattern += account->classes[i].in_pattern;
    if (pattern == 0 || end <= account->end) {
        time_account_add_run(account, end,
                             &(struct activity){.stack = account->accounting->unsampled});
        return;
    }
    int64_t left = end - account->end;
    for (struct span_class *class = account->classes; pattern > 0; class ++) {
        int64_t part = (int64_t)((double)class->in_pattern / (double)pattern * (double)left);
        class->without_stack += part;
        left -= part;
        pattern -= class->in_pattern;
    }
    account->end = end;
    if (account->end - account->start >= account->accounting->slice)
        time_account_flush(account);
}

void time_account_reset_pattern(struct time_account *account)
{
    for (size_t i = 0; i < account->count; i++)
        account->classes[i].in_pattern = 0;
}

void time_account_observe_running(struct time_account *account, const struct activity *activity)
{
    struct span_class *class = find_class(account, &(struct span){.kind = SPAN_RUNNING});
    add_observation(class, find_share(class, activity), 1);
}

static bool is_idle(const struct span_class *class)
{
    bool has_time = class->without_stack;
    for (size_t i = 0; i < class->count; i++)
        has_time |= class->shares[i].exact != 0;
    return !class->was_used && !has_time;
}

/* The index has the classes' keys in their order. */
void time_account_renumber(struct time_account *account, struct renumbering *renumbering)
{
    struct int_map index = {0};
    for (size_t c = 0; c < account->count; c++) {
        struct span_class class = account->classes[c];
        if (is_idle(&class)) {
            free(class.shares);
            continue;
        }
        class.was_used = false;
        renumber_activity(renumbering, &class.fallback);
        for (size_t i = 0; i < class.count; i++)
            renumber_activity(renumbering, &class.shares[i].activity);
        uint64_t key =
            (uint64_t) class.fallback.waker << 32 | (uint32_t)account->index.entries[c].key;
        size_t place = index.count;
        account->classes[place] = class;
        *int_map_slot(&index, key) = place + 1;
    }
    account->count = index.count;
    int_map_free(&account->index);
    account->index = index;
    renumber_thread(renumbering, &account->thread);
}

void time_account_free(struct time_account *account)
{
    for (size_t i = 0; i < account->count; i++)
        free(account->classes[i].shares);
    free(account->classes);
    int_map_free(&account->index);
}
