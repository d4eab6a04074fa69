/* The engine that drives gdb, which drives a gdbserver.
 *
 * It attaches for each sample and detaches after it. gdbserver's only other way to stop a process
 * is a real SIGINT, to its whole process group. Also, a link that breaks between two samples
 * leaves the target untraced. */
#ifndef WALLPROF_ENGINE_REMOTE_REMOTE_H
#define WALLPROF_ENGINE_REMOTE_REMOTE_H

#include "engine/engine.h"

extern const struct engine_ops remote_engine;

/* Whether the text is HOST:PORT, and not a pipe or a device, to which gdb would also connect. */
bool remote_is_address(const char *text);

#endif
