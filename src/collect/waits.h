/* What a sleeping thread waits on, and for whom: see docs/waits.md.
 *
 * An engine calls wait_read() once for each wait, and wait_read_again() whenever `next_look` has
 * passed. After either it makes sure that the thread has not run meanwhile, or else discards the
 * result. For each sample it then calls wait_complete(). */
#ifndef WALLPROF_COLLECT_WAITS_H
#define WALLPROF_COLLECT_WAITS_H

#include "collect/sleeper.h"

/* What is known of a thread's present wait. {0} is nothing. */
struct known_wait {
    struct wait wait;
    long number;       /* of its call; for restart_syscall, of the one that it resumes */
    bool needs_check;  /* it rests on more than the call's arguments */
    int64_t since;     /* when it was first read, by clock_now() */
    int64_t next_look; /* when its peer may have changed; 0 for never */
    /* For a file lock, whose holder is looked at more often than the rest is read again. */
    struct lock_request request;
    int64_t next_full_look;
};

/* Whether the target's calls are understood: not on other machines, nor in a 32-bit program. */
bool waits_are_readable(const struct target *target);

/* For a wait that is seen for the first time. */
struct known_wait wait_read(const struct sleeper *sleeper);
/* Until `next_full_look` it looks only for a file lock's holder. */
struct known_wait wait_read_again(const struct sleeper *sleeper, const struct known_wait *known);
/* What the call alone says, for a thread that ran while more was read. */
struct known_wait wait_of_call(const struct thread_syscall *call);

static inline bool wait_is_due(const struct known_wait *known, int64_t now)
{
    return known->next_look && now >= known->next_look;
}

/* The wait of a sample with this call and stack. It adds which futex that is, and a lock's present
 * holder. `copy` is NULL unless it was taken while the process was stopped. */
struct wait wait_complete(struct collector *collector, struct target *target, pid_t tid,
                          const struct thread_syscall *call, stack_id stack,
                          const struct known_wait *known, const struct lock_copy *copy);

/* Whether that can give another result for the same wait. */
bool wait_may_have_holder(const struct thread_syscall *call, const struct known_wait *known);

/* Of a thread's previous sample. Starts as {0}. */
struct wait_history {
    stack_id stack; /* 0 unless it was asleep */
    bool had_peer;
};

/* For each sample of a thread: sets WAIT_RENEWED and the thread's `woke_after`, if it has `woken`
 * since the previous one for any reason but a stop of ours. */
void wait_note_sample(struct collector *collector, size_t thread, struct wait_history *history,
                      struct activity *activity, bool woken);

#endif
