/* Bounds the cost of threads that switch so often that even timing each switch would slow them.
 *
 * Their own events are closed, and CPU-wide events are enabled for short on periods at random
 * times. Each on period is extrapolated over the off period that follows it. The other threads are
 * traced as before. */
#ifndef WALLPROF_ENGINE_TRACE_DUTY_CYCLE_H
#define WALLPROF_ENGINE_TRACE_DUTY_CYCLE_H

#include "engine/trace/perf_events.h"
#include "engine/trace/thread_table.h"

/* Starts as {0}, but for the first two. */
struct duty_cycle {
    struct thread_table *table;
    struct perf_events *events;
    bool active, on;
    bool reviews_soon;     /* after DUTY_UNSHARE, before the next fork shares the events again */
    int64_t counted_since; /* the start of the threads' `switches` */
    int64_t on_time;       /* since then */
    int64_t mean_on;       /* a moving average of the on periods */
    uint64_t random;
    int64_t total_on, total_off; /* over the whole recording */
};

enum duty_verdict {
    DUTY_KEEP,
    DUTY_START,   /* some threads should be duty-cycled */
    DUTY_UNSHARE, /* they should, but first need events of their own */
    DUTY_STOP,    /* their rate has fallen, or that of other threads has risen */
};

/* Looks at the rates of switches, if it has been long enough since the last time. */
enum duty_verdict duty_cycle_review(struct duty_cycle *duty, int64_t now);

/* Begins with an on period. */
void duty_cycle_start(struct duty_cycle *duty, int64_t now);
/* Before the stop: reopens the events of duty-cycled threads that lack them, and returns the number
 * of those threads. Sets `failed` if it could not. */
size_t duty_cycle_restore_events(struct duty_cycle *duty, bool *failed);
/* During an on period, or when all events are about to be closed. */
void duty_cycle_stop(struct duty_cycle *duty, int64_t now);

/* Begins an on period, and returns when it should end. */
int64_t duty_cycle_turn_on(struct duty_cycle *duty);
/* End it: the first disables the events, and the second follows once the records have been read.
 * That returns when the next on period should begin. */
void duty_cycle_turn_off(struct duty_cycle *duty);
int64_t duty_cycle_end_period(struct duty_cycle *duty);

#endif
