/* The part of a running thread's stack that lies beyond a perf sample's copy.
 *
 * It is read while the thread runs on, once before the sample and again after it. It is used if
 * each reading by itself gives the sample's whole stack. Failing that, the sample's inner frames
 * are joined to outer ones only if many readings have all shown the same ones in that place. */
#ifndef WALLPROF_ENGINE_NATIVE_OUTER_STACK_H
#define WALLPROF_ENGINE_NATIVE_OUTER_STACK_H

#include "engine/native/watched_thread.h"

/* Before each sample is asked for. It does nothing for most threads. */
void outer_stack_prepare(struct watched_thread *thread);

/* Unwinds a sample into the sampler's backtrace. Returns false, with a cut stack there, if another
 * sample could be whole. */
bool outer_stack_unwind(struct sampler *sampler, struct watched_thread *thread,
                        const struct snapshot *sample);

void outer_stack_free(struct watched_thread *thread);

#endif
