/* Stops one thread just long enough to take a snapshot. This is all use of ptrace, and runs in the
 * process of stop_helper.h.
 *
 * Nobody waits for a stop to land: the thread may be queueing for a CPU, or be deep in the kernel.
 * The handler of SIGCHLD takes the snapshot and lets go, whatever else the process is then doing.
 * Till then the thread runs none of its own code, so the snapshot is true of all that time.
 *
 * No signal is sent, and none of the target's is taken from the kernel's keeping. So if the process
 * dies at any point, the kernel lets the thread go on as it would have. */
#ifndef WALLPROF_ENGINE_NATIVE_STOP_H
#define WALLPROF_ENGINE_NATIVE_STOP_H

#include <stdatomic.h>

#include "symbols/unwind/snapshot.h"

enum stop_phase {
    STOP_PENDING,
    STOP_TAKEN,
    STOP_LOST,    /* the thread ended first, or called exec */
    STOP_MOVED,   /* it was no longer as it had been seen, and was not stopped */
    STOP_QUEUED,  /* it has no CPU, and may be in a timed wait that a stop would fail */
    STOP_REFUSED, /* by the kernel */
};

struct stop_request {
    pid_t pid, tid;
    bool asleep; /* as it was seen; else running */
    /* Poll for some microseconds, which lets a thread that is on a CPU go sooner than a signal. */
    bool watch;
    /* It has been seen in a timed wait that a stop breaks, or one that goes on as restart_syscall.
     */
    bool has_breakable_wait, has_resumed_wait;
    uint64_t turns; /* on a CPU, when it was seen */
    uint64_t sp;    /* where its stack last was */
    size_t reach;
    struct cgo_slots cgo;
};

/* What a stop that was taken showed, beside the snapshot. */
struct stop_findings {
    uint64_t turns; /* on a CPU so far; read only of a sleeper */
    struct thread_syscall call;
    enum call_outcome outcome;
    int64_t result; /* of the call, as the thread gets it */
    bool job_stopped;
    bool late;           /* the thread was not on a CPU, or not in its own code */
    bool ignored_signal; /* one came meanwhile, which the kernel keeps for a traced thread */
    int64_t pause;       /* nanoseconds */
};

struct stop {
    _Atomic enum stop_phase phase;
    struct snapshot snapshot;
    struct stop_findings findings;

    /* Private. */
    pid_t pid, tid;
    int64_t looked, asked;
    uint64_t turns, sleeps; /* at the look */
    bool was_running, filtered;
    atomic_bool claimed;
    bool spoilt;
    struct stop *next;
};

/* Installs the handler. The process must have only one thread. */
void stops_begin(void);

/* The result may have left STOP_PENDING already. */
struct stop *stop_ask(const struct stop_request *request);
/* Hands a stop back, in any phase. */
void stop_release(struct stop *stop);

/* Looks into each pending stop for what no signal announces. */
void stops_review(void);

/* Waits for a stop to leave STOP_PENDING, if none has since the last call. Returns false if the
 * deadline passes, or `wake_fd` (or -1) is readable, first. */
bool stops_wait(int64_t deadline, int wake_fd);

#endif
