/* Turns the spans of a thread's time into runs, and estimates the stacks that were not taken.
 *
 * The length and the state of every span are known, but not always its stack. Spans of one kind
 * and of about one length form a class, and the time of those without a stack is shared among the
 * stacks that were lately seen in their class. So each thread's total is exact, and a long wait
 * never lends its stack to short ones. A long wait never borrows a stack at all.
 *
 * Spans are summed over a slice of time, within which their order is not kept. Slices get longer
 * as the profile grows. All times are those of clock_now(). */
#ifndef WALLPROF_ENGINE_TRACE_TIME_ACCOUNTING_H
#define WALLPROF_ENGINE_TRACE_TIME_ACCOUNTING_H

#include "collect/stacks.h"

/* Both lie between classes. */
#define MEDIUM_WAIT (INT64_C(1) << 23)
#define LONG_WAIT (INT64_C(1) << 25)

/* What the ledgers of all threads share. */
struct books {
    struct collector *collector;
    int64_t slice;
    stack_id unsampled; /* stands for a stack that is not known */
    uint64_t random;
    size_t runs; /* added since the slice last grew */
    int64_t total, unknown;
};

void books_init(struct books *books, struct collector *collector);

enum span_kind {
    SPAN_RUNNING,
    SPAN_PREEMPTED,
    SPAN_ASLEEP,
    SPAN_WOKEN,
};

struct span {
    enum span_kind kind;
    int64_t end;              /* it starts where the last one ended */
    int64_t length;           /* of the whole wait that it is part of; 0 for SPAN_RUNNING */
    struct activity activity; /* its stack is 0 if that was not taken */
    stack_id waker_name;      /* who ended the wait, with no frames; spans are classed by it too */
};

struct ledger {
    size_t thread;      /* in the profile */
    bool wanted;        /* else its time is dropped */
    int64_t start, end; /* of the time that is not in the profile yet */
    struct span_class *classes;
    size_t count, capacity;
    struct int_map index;
};

void ledger_add(struct ledger *ledger, struct books *books, const struct span *span);
/* Notes where the thread was seen running. */
void ledger_witness(struct ledger *ledger, struct books *books, const struct activity *activity);
/* Puts the time up to `end` into the profile at once, as one run. */
void ledger_post(struct ledger *ledger, struct books *books, int64_t end,
                 const struct activity *activity);
/* Gives a waker to what has been posted of the wait that began at `since`. */
void ledger_amend(const struct ledger *ledger, const struct books *books, int64_t since,
                  stack_id waker);

/* Fills the time up to `end` as the time since the last mark was filled. */
void ledger_stretch(struct ledger *ledger, struct books *books, int64_t end);
void ledger_mark(struct ledger *ledger);

/* Ends the slice. */
void ledger_flush(struct ledger *ledger, struct books *books);
void ledger_free(struct ledger *ledger);

#endif
