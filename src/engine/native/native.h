/* Takes stacks without gdb. A thread that has not run keeps its stack, a sleeping one is read
 * through /proc, and only a running one is stopped, alone, while its stack is copied. */
#ifndef WALLPROF_ENGINE_NATIVE_NATIVE_H
#define WALLPROF_ENGINE_NATIVE_NATIVE_H

#include "engine/engine.h"

/* It handles SIGCHLD from its attach on: see stop.h. */
extern const struct engine_ops native_engine;

#endif
