#include "engine/trace/time_accounting.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"

enum {
    /* The slice doubles with each so many runs, so memory grows with the logarithm of the time. */
    RUNS_FOR_DOUBLING = 100000,
    /* How many sightings a class carries into the next slice. Those of the clock are evenly spread
     * over the time that they stand for; those of waits come in clumps. */
    RUNNING_MEMORY = 1,
    WAITING_MEMORY = 32,
};

struct sighting {
    struct activity activity;
    int64_t seen;    /* in this slice, in spans that had this very stack */
    double evidence; /* its claim on the rest */
    size_t lots;     /* from the last draw */
};

struct span_class {
    struct activity blank; /* for its time, if it has no sightings */
    size_t memory;
    int64_t unseen;
    int64_t since_mark;
    struct sighting *sightings;
    size_t count, capacity;
    size_t witnesses; /* the spans or samples behind the evidence */
    double evidence;
};

void books_init(struct books *books, struct collector *collector)
{
    *books = (struct books){
        .collector = collector,
        .slice = 25 * MILLISECOND,
        .unsampled = collector_named_stack(collector, FRAME_NAME_UNSAMPLED),
        .random = (uint64_t)collector->origin,
    };
}

/* Each class of lengths is four times the last, from 8 microseconds up. */
static unsigned length_class(int64_t length)
{
    unsigned number = 0;
    for (length >>= 13; length > 0; length >>= 2)
        number++;
    return number;
}

static struct span_class *find_class(struct ledger *ledger, const struct books *books,
                                     const struct span *span)
{
    static const enum thread_state states[] = {[SPAN_RUNNING] = STATE_RUNNING,
                                               [SPAN_PREEMPTED] = STATE_RUNNABLE,
                                               [SPAN_ASLEEP] = STATE_SLEEPING,
                                               [SPAN_WOKEN] = STATE_RUNNABLE};
    uint64_t key = (uint64_t)span->waker_name << 32 | length_class(span->length) << 8 | span->kind;
    uint64_t *place = int_map_slot(&ledger->index, key);
    if (!*place) {
        struct span_class class = {
            .blank = {.stack = books->unsampled,
                      .state = states[span->kind],
                      .waker = span->waker_name},
            .memory = span->kind == SPAN_RUNNING ? RUNNING_MEMORY : WAITING_MEMORY,
        };
        ARRAY_PUSH(ledger->classes, ledger->count, ledger->capacity, class);
        *place = ledger->count;
    }
    return &ledger->classes[*place - 1];
}

static struct sighting *find_sighting(struct span_class *class, const struct activity *activity)
{
    for (size_t i = 0; i < class->count; i++) {
        const struct activity *known = &class->sightings[i].activity;
        if (known->stack == activity->stack && same_activity(known, activity))
            return &class->sightings[i];
    }
    ARRAY_PUSH(class->sightings, class->count, class->capacity,
               (struct sighting){.activity = *activity});
    return &class->sightings[class->count - 1];
}

static void add_evidence(struct span_class *class, struct sighting *sighting, double evidence)
{
    sighting->evidence += evidence;
    class->evidence += evidence;
    class->witnesses++;
}

/* Deals out lots in proportion to the evidence. Chance settles the fractions, without bias. */
static void draw(struct span_class *class, struct books *books, size_t lots)
{
    double reached = random_fraction(&books->random);
    size_t dealt = 0;
    for (size_t i = 0; i < class->count; i++) {
        reached += class->sightings[i].evidence / class->evidence * (double)lots;
        size_t due = i + 1 == class->count || (size_t)reached > lots ? lots : (size_t)reached;
        class->sightings[i].lots = due - dealt;
        dealt = due;
    }
}

static void emit(struct ledger *ledger, struct books *books, const struct activity *activity,
                 int64_t length)
{
    int64_t start = (ledger->start - books->collector->origin) / MICROSECOND;
    ledger->start += length;
    int64_t duration = (ledger->start - books->collector->origin) / MICROSECOND - start;
    if (!ledger->wanted || duration <= 0)
        return;
    struct sample sample = {ledger->thread, {*activity, start, duration, (double)duration}};
    books->runs += collector_add(books->collector, sample);
    books->total += length;
    books->unknown += activity->stack == books->unsampled ? length : 0;
    if (books->runs >= RUNS_FOR_DOUBLING) {
        books->runs = 0;
        books->slice *= 2;
    }
}

static void emit_class(struct ledger *ledger, struct books *books, struct span_class *class)
{
    bool shared = class->witnesses > 0;
    if (shared)
        draw(class, books, class->witnesses);
    else
        emit(ledger, books, &class->blank, class->unseen);

    size_t lots = 0;
    int64_t given = 0;
    for (size_t i = 0; i < class->count; i++) {
        struct sighting *sighting = &class->sightings[i];
        lots += sighting->lots;
        int64_t due = shared ? class->unseen * (int64_t)lots / (int64_t) class->witnesses : 0;
        emit(ledger, books, &sighting->activity, sighting->seen + due - given);
        sighting->seen = 0;
        given = due;
    }
    class->unseen = 0;
}

static void forget(struct span_class *class, struct books *books)
{
    if (class->witnesses == 0)
        class->count = 0;
    if (class->witnesses <= class->memory)
        return;
    draw(class, books, class->memory);
    double each = class->evidence / (double)class->witnesses;
    size_t kept = 0;
    for (size_t i = 0; i < class->count; i++) {
        class->sightings[i].evidence = each * (double)class->sightings[i].lots;
        if (class->sightings[i].lots)
            class->sightings[kept++] = class->sightings[i];
    }
    class->count = kept;
    class->witnesses = class->memory;
    class->evidence = each * (double)class->memory;
}

void ledger_flush(struct ledger *ledger, struct books *books)
{
    for (size_t i = 0; i < ledger->count && ledger->start < ledger->end; i++) {
        emit_class(ledger, books, &ledger->classes[i]);
        forget(&ledger->classes[i], books);
    }
}

void ledger_post(struct ledger *ledger, struct books *books, int64_t end,
                 const struct activity *activity)
{
    ledger_flush(ledger, books);
    if (end > ledger->end) {
        emit(ledger, books, activity, end - ledger->end);
        ledger->end = end;
    }
}

void ledger_add(struct ledger *ledger, struct books *books, const struct span *span)
{
    int64_t amount = span->end - ledger->end;
    if (amount <= 0)
        return;
    struct activity activity = span->activity;
    bool is_long = span->length >= LONG_WAIT;
    if (is_long && !activity.stack)
        activity.stack = books->unsampled;
    if (is_long && span->length >= books->slice) {
        ledger_post(ledger, books, span->end, &activity);
        return;
    }

    struct span_class *class = find_class(ledger, books, span);
    class->since_mark += amount;
    if (!activity.stack) {
        class->unseen += amount;
    } else {
        struct sighting *sighting = find_sighting(class, &activity);
        sighting->seen += amount;
        if (!is_long)
            add_evidence(class, sighting, (double)amount);
    }
    ledger->end = span->end;
    if (ledger->end - ledger->start >= books->slice)
        ledger_flush(ledger, books);
}

void ledger_stretch(struct ledger *ledger, struct books *books, int64_t end)
{
    int64_t pattern = 0;
    for (size_t i = 0; i < ledger->count; i++)
        pattern += ledger->classes[i].since_mark;
    if (pattern == 0 || end <= ledger->end) {
        ledger_post(ledger, books, end, &(struct activity){.stack = books->unsampled});
        return;
    }
    int64_t left = end - ledger->end;
    for (struct span_class *class = ledger->classes; pattern > 0; class ++) {
        int64_t share = (int64_t)((double)class->since_mark / (double)pattern * (double)left);
        class->unseen += share;
        left -= share;
        pattern -= class->since_mark;
    }
    ledger->end = end;
    if (ledger->end - ledger->start >= books->slice)
        ledger_flush(ledger, books);
}

void ledger_mark(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        ledger->classes[i].since_mark = 0;
}

void ledger_witness(struct ledger *ledger, struct books *books, const struct activity *activity)
{
    struct span_class *class = find_class(ledger, books, &(struct span){.kind = SPAN_RUNNING});
    add_evidence(class, find_sighting(class, activity), 1);
}

void ledger_amend(const struct ledger *ledger, const struct books *books, int64_t since,
                  stack_id waker)
{
    int64_t start = (since - books->collector->origin) / MICROSECOND;
    collector_amend_waker(books->collector, ledger->thread, start, waker);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->classes[i].sightings);
    free(ledger->classes);
    int_map_free(&ledger->index);
}
