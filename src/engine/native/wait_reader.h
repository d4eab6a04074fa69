/* Keeps a thread's `wait` up to date. */
#ifndef WALLPROF_ENGINE_NATIVE_WAIT_READER_H
#define WALLPROF_ENGINE_NATIVE_WAIT_READER_H

#include "engine/native/sampled_thread.h"

/* For a thread that has just been found asleep or stopped in its `call`, with a fresh stamp. */
void native_wait_read(struct sampler *sampler, struct sampled_thread *thread);
/* For one that has not run since: looks at its peer again, if that is due. */
void native_wait_refresh(struct sampler *sampler, struct sampled_thread *thread);
/* For one that has run: gives the samples of its last page fault their file. */
void native_wait_end_fault(struct sampler *sampler, struct sampled_thread *thread);
/* A stop of ours has met it after so many turns on a CPU, perhaps in the wait that was last read.
 */
void native_wait_note_stop(struct sampled_thread *thread, bool same_wait, uint64_t turns);

#endif
