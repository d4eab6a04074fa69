/* Hands over the samples that the native engine still holds, before a slice is taken. */
#ifndef WALLPROF_ENGINE_NATIVE_FLUSH_H
#define WALLPROF_ENGINE_NATIVE_FLUSH_H

#include "engine/engine.h"

void native_flush(struct engine *engine, int64_t until);

#endif
