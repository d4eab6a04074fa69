/* Follows one thread on and off the CPU, and books its time. */
#ifndef WALLPROF_ENGINE_TRACE_TRACK_H
#define WALLPROF_ENGINE_TRACE_TRACK_H

#include "engine/trace/time_accounting.h"
#include "target/process.h"

enum track_phase {
    PHASE_UNSEEN, /* no record has told yet */
    PHASE_RUNNING,
    PHASE_PREEMPTED, /* or new */
    PHASE_ASLEEP,    /* and perhaps woken since */
    PHASE_DARK,      /* it blinks, and this is between glimpses */
};

struct waker {
    stack_id name;  /* all that is known without its stack */
    stack_id stack; /* with the name; or 0 */
};

struct off_cpu {
    struct activity sampled; /* as it left the CPU; the stack is 0 if that was not taken */
    int64_t sampled_at;      /* when the kernel began to copy that; or 0 */
    bool sampled_short;      /* the copy held too little of it */
    struct activity peeked;  /* through /proc; true if the wait lasted until `peeked_at` */
    int64_t peeked_at;
    bool posted; /* a part of it is in the profile */

    int64_t woken_at; /* or 0 */
    struct waker waker;
};

struct track {
    pid_t tid;
    char name[TASK_NAME_SIZE];
    stack_id name_as_waker; /* 0 until it is needed */
    size_t place;           /* in its owner's list */
    enum track_phase phase;
    int64_t since;
    struct off_cpu wait; /* while it runs, the one that it is about to begin */
    struct ledger ledger;

    uint64_t switches;  /* of late */
    bool blinks;        /* it is followed only in glimpses: see blinker.h */
    bool tapped_again;  /* it blinks, but has its events back */
    bool shares_events; /* it has inherited them, or passed them on */
    int64_t seen_running_at;
};

void track_on_cpu(struct track *track, struct books *books, int64_t time);
void track_off_cpu(struct track *track, struct books *books, int64_t time, bool preempted);
void track_woken(struct track *track, int64_t time, struct waker waker);
void track_seen_running(struct track *track, struct books *books, int64_t time,
                        const struct activity *activity);

/* Whether it has been waiting for a while with no good stack, which /proc may give. */
bool track_wants_peek(const struct track *track, int64_t now);

/* A glimpse begins, and ends. The time until the next is booked as this one was spent. */
void track_glimpse(struct track *track, struct books *books, int64_t time);
void track_darken(struct track *track, struct books *books, int64_t time);

/* Brings the profile roughly up to a time until which all records are in. */
void track_advance(struct track *track, struct books *books, int64_t horizon);
/* Books all its time until then, and forgets what it was doing. */
void track_settle(struct track *track, struct books *books, int64_t time);

#endif
