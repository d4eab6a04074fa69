/* Finds out what one thread is doing, in the way that disturbs it least. */
#ifndef WALLPROF_ENGINE_NATIVE_SAMPLER_H
#define WALLPROF_ENGINE_NATIVE_SAMPLER_H

#include "engine/native/sampled_thread.h"

/* Commits any pending samples as cut, and frees the thread's resources. */
void sampler_close_thread(struct sampler *sampler, struct sampled_thread *thread);

/* Takes the thread's sample for this round, or requests the registers that will give it. */
void sampler_sample(struct sampler *sampler, struct sampled_thread *thread);

/* Commits the pending samples, if those registers have arrived. */
void sampler_receive(struct sampler *sampler, struct sampled_thread *thread);

/* Whether some of the thread's samples still lack a stack. */
static inline bool sampler_has_pending(const struct sampled_thread *thread)
{
    return !thread->gone && thread->pending.weight > 0;
}

/* Whether registers may yet arrive for it. */
static inline bool sampler_awaits_registers(const struct sampled_thread *thread)
{
    return thread->perf.event.armed || thread->stop.reply;
}

/* Tries again for those stacks, unless a stop that will give them is under way. */
void sampler_retry(struct sampler *sampler, struct sampled_thread *thread);

/* Reads its name again: another thread can change that while it sleeps. */
void sampler_check_name(struct sampler *sampler, struct sampled_thread *thread);

#endif
