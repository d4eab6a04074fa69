/* The commonest waits, such as on a futex, always have the same kernel stack and state. So the
 * short `wchan` file is enough to recognize one, in place of `stat` and `stack`. */
#ifndef WALLPROF_ENGINE_NATIVE_USUAL_SLEEPS_H
#define WALLPROF_ENGINE_NATIVE_USUAL_SLEEPS_H

#include "engine/native/sampled_thread.h"

struct usual_sleep {
    uint64_t key;    /* 0 if the wait is none of those */
    stack_id kernel; /* 0 unless it has been seen before; then its state is STATE_SLEEPING */
};

/* For a thread that has just been found in `call`. It holds only if the thread has not run since.
 */
struct usual_sleep usual_sleep_find(struct sampler *sampler, struct sampled_thread *thread,
                                    const struct thread_syscall *call);

/* The thread is still in that wait, in STATE_SLEEPING, and this is the text of its kernel stack. */
void usual_sleep_learn(struct sampler *sampler, struct usual_sleep sleep, const char *text);

#endif
