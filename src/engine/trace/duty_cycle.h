/* Bounds the cost of threads that switch so often that even timing each switch would slow them.
 * They lose their own events, and those of the CPUs are turned on for glimpses, at random times.
 * Each glimpse stands for the time until the next. The other threads are followed as before. */
#ifndef WALLPROF_ENGINE_TRACE_DUTY_CYCLE_H
#define WALLPROF_ENGINE_TRACE_DUTY_CYCLE_H

#include "engine/trace/perf_events.h"
#include "engine/trace/thread_table.h"

/* Starts as {0}, but for the first two. */
struct blinker {
    struct crew *crew;
    struct tap *tap;
    bool active, lit;
    int64_t counted_since; /* the threads' `switches` */
    int64_t lit_time;      /* since then */
    int64_t usual_lit;     /* a moving mean of the glimpses */
    uint64_t random;
    int64_t all_lit, all_dark; /* over the whole recording */
};

enum blinker_verdict {
    BLINKER_CARRY_ON,
    BLINKER_START,   /* some threads should blink */
    BLINKER_UNSHARE, /* they should, but first need events of their own */
    BLINKER_STOP,    /* they have calmed down, or others have not */
};

/* Looks at the rates of switches, if it has been long enough since the last time. */
enum blinker_verdict blinker_review(struct blinker *blinker, int64_t now);

/* Begins with a glimpse. */
void blinker_start(struct blinker *blinker, int64_t now);
/* Before the stop: gives events to the blinking threads that have not got them yet, and returns
 * their number. Sets `failed` if it could not. */
size_t blinker_tap_again(struct blinker *blinker, bool *failed);
/* During a glimpse, or when the tap is about to be closed. */
void blinker_stop(struct blinker *blinker, int64_t now);

/* Begins a glimpse, and returns when it should end. */
int64_t blinker_light(struct blinker *blinker);
/* Ends it: the first turns the events off, and the second follows once the records have been read.
 * That returns when the next should begin. */
void blinker_turn_off(struct blinker *blinker);
int64_t blinker_darken(struct blinker *blinker);

#endif
