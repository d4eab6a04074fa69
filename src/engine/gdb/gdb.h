/* The engine that drives gdb over MI. */
#ifndef WALLPROF_ENGINE_GDB_GDB_H
#define WALLPROF_ENGINE_GDB_GDB_H

#include "engine/engine.h"

extern const struct engine_ops gdb_engine;

#endif
