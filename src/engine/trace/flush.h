/* Hands over the samples that the trace engine still holds, before a slice is taken. */
#ifndef WALLPROF_ENGINE_TRACE_FLUSH_H
#define WALLPROF_ENGINE_TRACE_FLUSH_H

#include "engine/trace/state.h"

/* `time` is that of clock_now(), and the records up to it have been read. */
void trace_flush_until(struct trace_engine *self, int64_t time);

#endif
