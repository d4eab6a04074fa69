/* Makes a thread that sleeps through most rounds cost next to nothing. It gets a switch watch in
 * place of reads of /proc. While that is quiet the thread is dormant: rounds pass it by, and their
 * samples are committed later, as one run. */
#ifndef WALLPROF_ENGINE_NATIVE_DORMANCY_H
#define WALLPROF_ENGINE_NATIVE_DORMANCY_H

#include "engine/native/sampled_thread.h"

/* Whether this round may pass the thread by. */
static inline bool dormancy_lasts(const struct sampled_thread *thread, int64_t now)
{
    return now < thread->dormancy.until && switch_watch_is_quiet(&thread->dormancy.watch);
}

/* After each round that did not: the thread has had so many turns on a CPU since the one before.
 * Opens or closes its watch, and makes it dormant if nothing is to be done for it before `due`. */
void dormancy_update(struct sampler *sampler, struct sampled_thread *thread, uint64_t turns,
                     int64_t due);

/* If the thread is dormant, commits the samples of the finished rounds that passed it by. It stays
 * dormant. */
void dormancy_catch_up(struct sampler *sampler, struct sampled_thread *thread);
/* The same, and then it is no longer. */
void dormancy_end(struct sampler *sampler, struct sampled_thread *thread);
/* The same, and closes its watch. */
void dormancy_release(struct sampler *sampler, struct sampled_thread *thread);

#endif
