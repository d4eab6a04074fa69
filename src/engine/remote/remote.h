/* The engine that drives gdb, which drives a gdbserver.
 *
 * It attaches for each sample and detaches after it. gdbserver's only other way to stop a process
 * is a real SIGINT, to its whole process group. And so a link that breaks between two samples
 * finds the target untraced. */
#ifndef WALLPROF_ENGINE_REMOTE_REMOTE_H
#define WALLPROF_ENGINE_REMOTE_REMOTE_H

#include "engine/engine.h"

extern const struct engine_ops remote_engine;

/* Whether it reads as HOST:PORT, and as nothing else that gdb would connect to. */
bool remote_is_address(const char *text);

#endif
