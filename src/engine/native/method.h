/* A way to get the registers that /proc does not give: all of a running thread's, and those that a
 * few sleepers need. Requests are asynchronous, since the thread may be waiting for a CPU. */
#ifndef WALLPROF_ENGINE_NATIVE_METHOD_H
#define WALLPROF_ENGINE_NATIVE_METHOD_H

#include "engine/native/sampled_thread.h"

struct method {
    const char *name; /* for --info */

    /* For a thread with pending samples. Does nothing if a request is under way. */
    void (*request_registers)(struct sampler *sampler, struct sampled_thread *thread);

    /* Called for each thread that is seen asleep, in its `call`. Returns true if it
     * `lacks_registers`, and `request_registers` can get them at once and without harm. */
    bool (*on_sleeper)(struct sampler *sampler, struct sampled_thread *thread,
                       bool lacks_registers);

    /* Commits the pending samples if the registers have arrived. Returns true if the thread must be
     * inspected again. */
    bool (*receive)(struct sampler *sampler, struct sampled_thread *thread);

    /* Frees the method's state for the thread. */
    void (*release_thread)(struct sampler *sampler, struct sampled_thread *thread);

    /* Returns true once registers may have arrived for one of the threads; false if the deadline
     * passes, or `wake_fd` (or -1) is readable, first. */
    bool (*wait)(struct native *native, int64_t deadline, int wake_fd);

    /* After each round. False if the recording cannot go on. NULL if it always can. */
    bool (*end_round)(struct native *native, struct error *error);

    /* Notes what the recording lacks, and what it may have done to the target. */
    void (*add_notes)(struct native *native);

    void (*destroy)(struct native *native);
};

/* Each of these sets the engine's `method` if it succeeds. The first takes one-shot perf samples,
 * which stop nothing, and fails if the kernel does not allow them on `tid`. */
bool perf_method_open(struct native *native, pid_t tid);
bool stop_method_open(struct native *native, struct error *error);

#endif
