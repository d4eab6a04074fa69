/* Samples without gdb. A thread that has not run keeps its last stack, a sleeping one is read
 * through /proc, and a running one is sampled by a perf event or stopped briefly with ptrace. */
#ifndef WALLPROF_ENGINE_NATIVE_NATIVE_H
#define WALLPROF_ENGINE_NATIVE_NATIVE_H

#include "engine/engine.h"

extern const struct engine_ops native_engine;

#endif
