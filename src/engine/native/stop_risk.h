/* Judges from what a thread was seen to do whether a stop would harm it, or its process. */
#ifndef WALLPROF_ENGINE_NATIVE_STOP_RISK_H
#define WALLPROF_ENGINE_NATIVE_STOP_RISK_H

#include "engine/native/stop.h"

/* Of one thread. Starts as {0}. */
struct stop_risk {
    bool permanent; /* it makes calls that a stop would spoil, or gets ignored signals */
    bool has_breakable_wait, has_resumed_wait; /* as in a stop_request */
    bool has_failed;                           /* a stop has failed one of its calls */
    int64_t children_until; /* until then it counts as one that keeps starting children */
};

/* For a thread that is asleep in `call`. */
void stop_risk_note_sleep(struct stop_risk *risk, pid_t tid, const struct thread_syscall *call);

/* Returns true if the stop may have cut a call short, or failed one. */
bool stop_risk_note_stop(struct stop_risk *risk, pid_t tid, const struct stop_details *details,
                         bool has_siblings);

/* Whether a running thread must not be stopped. `has_siblings`: the process has other threads. */
bool stop_risk_is_high(struct stop_risk *risk, pid_t pid, pid_t tid, bool has_siblings);

/* Whether a thread that is asleep in `call` can be stopped with no visible effect. */
bool stop_risk_sleeper_is_safe(pid_t tid, const struct thread_syscall *call);

/* An exec that finds its thread traced by an ordinary user does not get the rights of a setuid
 * program. The first tells whether a running main thread is likely to call exec; the second,
 * whether a stop has had that effect. `counts` is NULL if the kernel keeps none. */
bool stop_risk_may_exec(pid_t pid, const struct thread_schedstat *counts);
bool stop_risk_spoilt_exec(pid_t tid, const struct stop_details *details);

#endif
