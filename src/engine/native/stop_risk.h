/* Judges from what a thread was seen to do whether a stop would harm it, or its process. */
#ifndef WALLPROF_ENGINE_NATIVE_STOP_RISK_H
#define WALLPROF_ENGINE_NATIVE_STOP_RISK_H

#include "engine/native/stop.h"

/* Of one thread. Starts as {0}. */
struct stop_risk {
    bool lasting; /* it makes calls that a stop would spoil, or gets ignored signals */
    bool has_breakable_wait, has_resumed_wait; /* as in a stop_request */
    bool has_failed;                           /* a call of its, through a stop */
    int64_t children_until; /* till then it counts as one whose children come and go */
};

/* For a thread that is asleep in `call`. */
void stop_risk_note_sleep(struct stop_risk *risk, pid_t tid, const struct thread_syscall *call);

/* Returns true if the stop may have cut a call short, or failed one. */
bool stop_risk_note_stop(struct stop_risk *risk, pid_t tid, const struct stop_findings *findings,
                         bool has_siblings);

/* Whether to leave a running thread alone. `has_siblings`: the process has other threads. */
bool stop_risk_is_high(struct stop_risk *risk, pid_t pid, pid_t tid, bool has_siblings);

/* Whether a thread that is asleep in `call` would be none the wiser for a stop. */
bool stop_risk_spares_sleeper(pid_t tid, const struct thread_syscall *call);

#endif
