/* Finds out what one thread is doing, in the way that disturbs it least. */
#ifndef WALLPROF_ENGINE_NATIVE_SAMPLER_H
#define WALLPROF_ENGINE_NATIVE_SAMPLER_H

#include "engine/native/watched_thread.h"

/* Gives up on any stack that is still owed, and frees the rest. */
void sampler_close_thread(struct sampler *sampler, struct watched_thread *thread);

/* Takes the thread's sample for this round, or asks for the registers that will give it. */
void sampler_visit(struct sampler *sampler, struct watched_thread *thread);

/* Makes the samples from those registers, if they have come. */
void sampler_harvest(struct sampler *sampler, struct watched_thread *thread);

/* Whether some of the thread's samples still lack a stack. */
bool sampler_owes(const struct watched_thread *thread);

/* Tries again for those stacks, unless a stop that will give them is under way. */
void sampler_look_again(struct sampler *sampler, struct watched_thread *thread);

/* Reads its name again: another thread can change that while it sleeps. */
void sampler_check_name(struct sampler *sampler, struct watched_thread *thread);

#endif
