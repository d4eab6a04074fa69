/* Hands over the samples that the trace engine still holds, before a slice is taken. */
#ifndef WALLPROF_ENGINE_TRACE_FLUSH_H
#define WALLPROF_ENGINE_TRACE_FLUSH_H

#include "engine/engine.h"

void trace_flush(struct engine *engine, int64_t until);

#endif
