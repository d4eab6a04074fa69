/* The native engine's record of one thread, and the steps that make samples of it. */
#ifndef WALLPROF_ENGINE_NATIVE_WATCHED_THREAD_H
#define WALLPROF_ENGINE_NATIVE_WATCHED_THREAD_H

#include "collect/collector.h"
#include "collect/cpu_share.h"
#include "engine/native/backlog.h"
#include "engine/native/oneshot.h"
#include "engine/native/ready_share.h"
#include "engine/native/stop_helper.h"
#include "engine/native/stop_risk.h"
#include "engine/native/task_files.h"
#include "symbols/unwind/unwind.h"

#define LONGEST_REACH ((size_t)256 << 20)

/* What an armed perf event is for. */
enum sample_purpose {
    FOR_RUNNER,
    FOR_LATER_RUN, /* the runner fell asleep first, so a moment of its next runs stands in */
    FOR_SLEEPER,   /* the registers that it has on waking */
};

struct perf_state {
    struct oneshot event;
    enum sample_purpose purpose;
    struct task_mark mark; /* when it was last armed */
    bool steady;           /* it had kept its CPU since the time before */
    int64_t latency;       /* of arming it, in nanoseconds */
    unsigned retries;
    struct outer_stack *outer; /* NULL while the samples hold its whole stack */
};

struct stop_state {
    struct stop_reply *reply;
    struct stop_risk risk;
    bool left_alone;      /* at some time */
    uint64_t woken_turns; /* its turns on a CPU when the last stop woke it from a wait; else 0 */
};

struct watched_thread {
    struct task_files files;
    size_t index; /* in the profile */
    char name[TASK_NAME_SIZE];
    uint64_t birth;
    int64_t first_seen, name_due;
    bool wanted;  /* by -m and -x */
    bool exiting; /* a main thread can stay so for good */
    bool kernel_worker;
    bool gone;

    /* If `settled`, it was last seen asleep, and this holds for as long as its mark does. */
    bool settled;
    struct task_mark mark;
    uint64_t turns_asleep; /* its turns on a CPU when `activity` was seen asleep; else 0 */
    /* While `settled`: the end of the first round that found it woken but yet to run; else 0. */
    int64_t woken_by;
    struct activity activity;
    struct thread_syscall call;

    bool waited_for_holder; /* of a lock, in its last sample */
    bool writing; /* it was last seen asleep in a write, after finishing `writes` others */
    uint64_t writes;

    struct run owed;     /* the rounds that still lack a stack */
    double owed_running; /* the weight of those of them in which it was seen running */
    struct cpu_share cpu;
    struct ready_share ready;
    enum cpu_evidence evidence; /* on the rounds that are owed */
    struct backlog backlog;
    struct perf_state perf;
    struct stop_state stop;
    uint64_t asked_generation; /* the address space's, when its registers were asked for */
    bool asked_asleep;         /* it was asleep then */
    size_t reach;              /* how much of its stack is copied */
    struct cgo_slots cgo;      /* for its snapshots */
    /* From the last time that they were got while it was waiting; they hold for the same place. */
    struct registers *waiting_registers;
    struct activity waiting_activity;
};

struct sampler {
    struct collector *collector;
    struct target *target;
    struct method *method;
    struct task_folder folder;
    bool has_syscall_file;
    enum task_file kernel_file;

    struct unwinder *unwinder;
    struct snapshot snapshot;
    struct backtrace backtrace;
    struct int_map kernel_stacks;

    int64_t now;         /* when the round began */
    uint64_t left_short; /* sleepers whose stack is cut, since a stop would have shown */
    double missed;       /* samples of runs too short to get a stack */
};

void watched_thread_init(struct watched_thread *thread, pid_t tid, int64_t now);

/* Gives the rounds that are owed the thread's `activity`. */
void watched_thread_pay(struct sampler *sampler, struct watched_thread *thread);
/* The same with a stack of one such frame as FRAME_NAME_CUT. */
void watched_thread_pay_as(struct sampler *sampler, struct watched_thread *thread,
                           const char *frame_name);

/* Its last samples took it for asleep, but for `span` microseconds it had been waiting for a CPU.
 */
void watched_thread_amend_sleep(struct sampler *sampler, struct watched_thread *thread,
                                int64_t span);

/* Forgets them, as the thread has ended. */
void watched_thread_drop_owed(struct watched_thread *thread);

/* Sets `call`, and the call's name in `activity`. */
void watched_thread_note_call(struct sampler *sampler, struct watched_thread *thread,
                              const struct thread_syscall *call);

/* Leaves the result in the sampler's backtrace. Returns false if more of the stack is needed, and
 * the next copy will have it. */
bool watched_thread_unwind(struct sampler *sampler, struct watched_thread *thread,
                           const struct snapshot *snapshot);

/* Interns the sampler's backtrace. */
stack_id sampler_intern(struct sampler *sampler);
/* How many of its frames come before a place where libraries keep taking turns. */
size_t sampler_uncontested_depth(const struct sampler *sampler);

/* Interns it as a stack from after `asked_generation`. Returns 0 if another library may then have
 * been where one of its frames is now. */
stack_id watched_thread_intern_answer(struct sampler *sampler, const struct watched_thread *thread);

/* Keeps the registers of a wait whose stack and call are in `activity`. */
void watched_thread_keep_registers(struct watched_thread *thread, const struct registers *registers,
                                   const struct activity *activity);

#endif
