/* A way to get the registers that /proc does not give: all of a running thread's, and those that a
 * few sleepers need. Nobody waits for them, since the thread may be queueing for a CPU. */
#ifndef WALLPROF_ENGINE_NATIVE_METHOD_H
#define WALLPROF_ENGINE_NATIVE_METHOD_H

#include "engine/native/watched_thread.h"

/* Each method's own state starts with this. */
struct method {
    const struct method_ops *ops;
};

struct method_ops {
    const char *name; /* for --info */

    /* Asks for the registers of a thread that is owed a stack, unless that is under way. */
    void (*ask)(struct sampler *sampler, struct watched_thread *thread);

    /* For each thread that is seen asleep, in its `call`. Returns true if it `lacks_registers`, and
     * `ask` can get them at once and without harm. */
    bool (*see_sleeper)(struct sampler *sampler, struct watched_thread *thread,
                        bool lacks_registers);

    /* Makes the samples, if the answer has come. Returns true if the thread must be seen again. */
    bool (*harvest)(struct sampler *sampler, struct watched_thread *thread);

    /* Frees what the thread holds of the method. */
    void (*forget)(struct sampler *sampler, struct watched_thread *thread);

    /* Returns true once there may be an answer for one of the threads; false if the deadline
     * passes, or `wake_fd` (or -1) is readable, first. */
    bool (*wait)(struct sampler *sampler, struct watched_thread *threads, size_t count,
                 int64_t deadline, int wake_fd);

    /* After each round. False if the recording cannot go on. NULL if it always can. */
    bool (*check)(struct sampler *sampler, struct error *error);

    /* Says in the profile what the whole recording lacks, or did to the target. */
    void (*add_notes)(struct sampler *sampler);

    void (*destroy)(struct method *method);
};

/* One-shot perf samples, which stop nothing. NULL if the kernel does not allow them on `tid`. */
struct method *perf_method_open(pid_t tid);

/* ptrace stops. NULL on failure. */
struct method *stop_method_open(struct error *error);

#endif
