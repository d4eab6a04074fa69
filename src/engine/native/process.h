/* The native engine's work on one target: keeps the list of its threads, and samples each. */
#ifndef WALLPROF_ENGINE_NATIVE_PROCESS_H
#define WALLPROF_ENGINE_NATIVE_PROCESS_H

#include "engine/native/sampled_thread.h"

/* Fails for a program of another word size. */
bool native_process_check_program(pid_t pid, struct error *error);
/* Fails if a sandbox forbids what access_check() has allowed. */
bool native_process_check_memory(struct target *target, struct error *error);

/* NULL if the target cannot be sampled. */
struct sampler *native_process_open(struct native *native, struct target *target,
                                    struct error *error);
/* After native_process_let_go(). */
void native_process_close(struct sampler *sampler);

/* Takes this round's samples, or requests the registers for them. */
void native_process_sample(struct sampler *sampler);
/* Commits the samples whose registers have arrived. Returns whether any are still pending. */
bool native_process_receive(struct sampler *sampler);

/* Between rounds: commits the samples of dormant threads. */
void native_process_catch_up(struct sampler *sampler);

/* After a round. The second fails if it has become what cannot be sampled, as by an exec. */
bool native_process_has_ended(const struct sampler *sampler);
bool native_process_check(struct sampler *sampler, struct error *error);

/* Commits what is pending, and forgets the threads. The next round finds them again. */
void native_process_let_go(struct sampler *sampler);
/* Drops what is pending, ends the target at that time of the profile, and frees the sampler. */
void native_process_end(struct sampler *sampler, int64_t time);

#endif
