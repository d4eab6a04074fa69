/* The part of a running thread's stack that lies beyond a perf sample's copy.
 *
 * It is copied while the thread runs on, before the sample and again after it. It is used if each
 * copy alone gives the sample's whole stack. Otherwise it is spliced onto the sample's frames only
 * if many copies have all shown the same outer frames at that splice point. */
#ifndef WALLPROF_ENGINE_NATIVE_OUTER_STACK_H
#define WALLPROF_ENGINE_NATIVE_OUTER_STACK_H

#include "engine/native/sampled_thread.h"

enum {
    /* Of a thread's samples that need the outer stack, this many serve only to see whether it
     * changes, and are taken again. */
    TRIAL_SAMPLES = 6
};

/* Before each sample is requested. It does nothing for most threads. */
void outer_stack_prepare(struct sampled_thread *thread);

/* Unwinds a sample into the sampler's backtrace. Returns false, with a cut stack there, if another
 * sample could be whole. */
bool outer_stack_unwind(struct sampler *sampler, struct sampled_thread *thread,
                        const struct snapshot *sample);

void outer_stack_free(struct sampled_thread *thread);

#endif
