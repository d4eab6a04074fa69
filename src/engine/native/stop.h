/* Stops one thread just long enough to take a snapshot.
 *
 * Nobody waits for a stop to land: the thread may be queueing for a CPU, or be deep in the kernel.
 * The handler of SIGCHLD takes the snapshot and lets go, whatever else wallprof is then doing. Till
 * then the thread runs none of its own code, so the snapshot is true of all that time.
 *
 * No signal is sent, and none of the target's is taken from the kernel's keeping. So if wallprof
 * dies at any point, the kernel lets the thread go on as it would have. */
#ifndef WALLPROF_ENGINE_NATIVE_STOP_H
#define WALLPROF_ENGINE_NATIVE_STOP_H

#include <stdatomic.h>

#include "engine/native/snapshot.h"

enum stop_phase {
    STOP_PENDING,
    STOP_TAKEN,
    STOP_LOST, /* the thread ended first, or called exec */
};

struct stop {
    _Atomic enum stop_phase phase;
    int64_t asked;

    /* Once it is taken: */
    struct snapshot snapshot;
    struct thread_syscall call;
    enum call_outcome outcome;
    bool job_stopped;
    bool late;     /* the thread was not on a CPU, or not in its own code */
    int64_t pause; /* nanoseconds */

    /* Private. */
    pid_t tid;
    atomic_bool claimed;
    bool spoilt;
    struct stop *next;
};

/* There is one handler, so there is one target at a time; all calls come from one thread. */
void stops_begin(pid_t pid);
/* If a stop is still pending, the handler stays, to let go of that thread when it can. */
void stops_end(void);

/* Copies the stack from where it last was, for a stop that is likely to follow. With the caches
 * warm, the copy that counts takes a fraction of the time. */
void stop_rehearse(pid_t tid, size_t reach, uint64_t sp);

/* Returns NULL, with errno set, if the thread cannot be traced. To `watch` is to poll for some
 * microseconds, which lets a thread that is on a CPU go sooner than a signal would. */
struct stop *stop_ask(pid_t tid, size_t reach, bool watch);
/* Hands a stop back, in any phase. */
void stop_release(struct stop *stop);

/* Looks into each pending stop for what no signal announces. */
void stops_review(void);

/* Waits for a stop to leave STOP_PENDING, if none has since the last call. Returns false if the
 * deadline passes, or `wake_fd` (or -1) is readable, first. */
bool stops_wait(int64_t deadline, int wake_fd);

#endif
