/* Turns the spans of a thread's time into runs, and estimates the stacks that were not taken.
 *
 * The length and the state of every span are known, but not always its stack. Spans are stratified
 * into classes by kind and length, and the time of those without a stack is divided among the
 * stacks that were recently seen in their class. So each thread's total is exact, and short waits
 * never get the stack of a long one. A LONG_WAIT is never estimated.
 *
 * Spans are summed over a slice of time, within which their order is not kept. Such waits have
 * WAIT_RENEWED. Slices get longer as the profile grows. All times are those of clock_now(). */
#ifndef WALLPROF_ENGINE_TRACE_TIME_ACCOUNTING_H
#define WALLPROF_ENGINE_TRACE_TIME_ACCOUNTING_H

#include "collect/stacks.h"

/* Both are boundaries between classes. */
#define MEDIUM_WAIT (INT64_C(1) << 23)
#define LONG_WAIT (INT64_C(1) << 25)

/* What the accounts of all threads share. */
struct time_accounting {
    struct collector *collector;
    int64_t slice;
    stack_id unsampled; /* stands for a stack that is not known */
    uint64_t random;
    size_t runs; /* added since the slice last grew */
    int64_t total, unknown;
};

void time_accounting_init(struct time_accounting *accounting, struct collector *collector);
/* The runs so far are leaving the collector, so slices need not grow on their account. */
void time_accounting_forget_runs(struct time_accounting *accounting);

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

/* One thread's time. */
struct time_account {
    struct time_accounting *accounting;
    size_t thread;      /* in the profile */
    bool wanted;        /* else its time is dropped */
    int64_t start, end; /* of the time that is not in the profile yet */
    struct span_class *classes;
    size_t count, capacity;
    struct int_map index;
};

void time_account_add_span(struct time_account *account, const struct span *span);
/* Notes where the thread was seen running. */
void time_account_observe_running(struct time_account *account, const struct activity *activity);
/* Adds the time up to `end` at once, as one run. */
void time_account_add_run(struct time_account *account, int64_t end,
                          const struct activity *activity);

/* The same for time that was not observed, and so may hold several waits. */
void time_account_add_estimate(struct time_account *account, int64_t end,
                               const struct activity *activity);

/* Fills the time up to `end` with the mix of spans since the pattern was last reset. */
void time_account_extrapolate(struct time_account *account, int64_t end);
void time_account_reset_pattern(struct time_account *account);

/* Ends the slice. */
void time_account_flush(struct time_account *account);
/* In a compaction. It drops the classes that have had no span since the last one. */
void time_account_renumber(struct time_account *account, struct renumbering *renumbering);
void time_account_free(struct time_account *account);

#endif
