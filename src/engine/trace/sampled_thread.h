/* Follows one thread on and off the CPU, and accounts for its time. */
#ifndef WALLPROF_ENGINE_TRACE_SAMPLED_THREAD_H
#define WALLPROF_ENGINE_TRACE_SAMPLED_THREAD_H

#include "base/clock.h"
#include "collect/perf/fault_watch.h"
#include "collect/waits.h"
#include "engine/trace/time_accounting.h"

/* A wait is not read through /proc until it is so old. */
#define PROC_READ_DELAY (2 * MILLISECOND)

enum thread_phase {
    PHASE_UNKNOWN, /* no record has told yet */
    PHASE_RUNNING,
    PHASE_PREEMPTED,  /* or new */
    PHASE_ASLEEP,     /* and perhaps woken since */
    PHASE_OFF_PERIOD, /* it is duty-cycled, and this is between on periods */
};

struct waker {
    stack_id name;  /* all that is known without its stack */
    stack_id stack; /* with the name; or 0 */
};

/* What a wait is on: see wait_reader.h. */
struct wait_object {
    struct thread_syscall call;
    enum thread_state state;
    struct known_wait known;
    struct wait unconfirmed; /* valid if the wait lasted until `read_at` */
    int64_t read_at;         /* 0 once that is settled */
    int64_t next_read;
    bool is_known; /* a reading has been confirmed, and is in `wait` */
    struct wait wait;
};

struct off_cpu {
    struct activity sampled;   /* as it left the CPU; the stack is 0 if that was not taken */
    int64_t sampled_at;        /* when the kernel began to copy that; or 0 */
    bool sampled_cut;          /* the copy held too little of it */
    bool has_exact_state;      /* its state is the one that /proc would give */
    struct activity from_proc; /* valid if the wait lasted until `from_proc_at` */
    int64_t from_proc_at;
    struct wait_object object;
    bool partly_added; /* some of its time is in the profile */

    int64_t woken_at; /* or 0 */
    struct waker waker;
};

struct sampled_thread {
    struct traced_process *process;
    pid_t tid;
    char name[TASK_NAME_SIZE];
    stack_id name_as_waker; /* 0 until it is needed */
    size_t position;        /* in its owner's list */
    enum thread_phase phase;
    int64_t since;
    struct off_cpu wait; /* while it runs, the one that it is about to begin */
    struct time_account account;
    struct fault_watch fault;

    uint64_t switches;    /* since the duty cycle's last review */
    bool duty_cycled;     /* it is traced only in on periods: see duty_cycle.h */
    bool events_restored; /* it is duty-cycled, but has its events back */
    bool shares_events;   /* it has inherited them, or passed them on */
    int64_t seen_running_at;
};

/* The thread, for the readers of its present wait. */
struct sleeper trace_thread_sleeper(const struct sampled_thread *thread);

void trace_thread_on_cpu(struct sampled_thread *thread, int64_t time);
void trace_thread_off_cpu(struct sampled_thread *thread, int64_t time, bool preempted);
void trace_thread_woken(struct sampled_thread *thread, int64_t time, struct waker waker);
void trace_thread_seen_running(struct sampled_thread *thread, int64_t time,
                               const struct activity *activity);

/* Whether it has been waiting for a while with no good stack, which /proc may give. */
bool trace_thread_needs_proc_stack(const struct sampled_thread *thread, int64_t now);

/* For a duty-cycled thread. An off period is extrapolated from the on period before it. */
void trace_thread_begin_on_period(struct sampled_thread *thread, int64_t time);
void trace_thread_end_on_period(struct sampled_thread *thread, int64_t time);

/* Accounts for a long run or wait that still lasts. All records up to `horizon` are in. */
void trace_thread_advance(struct sampled_thread *thread, int64_t horizon);
/* Puts all its time before `time` in the profile, and keeps its phase. */
void trace_thread_hand_over(struct sampled_thread *thread, int64_t time, int64_t horizon);
/* Accounts for all its time until then, and resets its phase. */
void trace_thread_flush(struct sampled_thread *thread, int64_t time);

#endif
