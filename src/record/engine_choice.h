/* The table of engines, and the choice among them. */
#ifndef WALLPROF_RECORD_ENGINE_CHOICE_H
#define WALLPROF_RECORD_ENGINE_CHOICE_H

#include "engine/engine.h"

/* Whether some build of wallprof has an engine of that name. */
bool engine_is_known(const char *name);

/* The engine of that name if it can run here, or else NULL. With no name: the native one if it is
 * preferred and can run. Otherwise gdb's; or the native one, with a notice, if the target has
 * kernel workers, or there is no gdb and none was asked for. */
const struct engine_ops *engine_choose(const char *name, bool prefers_native,
                                       const struct engine_config *config, struct error *error);

/* The engine that takes over from the default one for a target with kernel workers; or NULL. */
const struct engine_ops *engine_for_kernel_workers(const struct engine_config *config);

/* Why it does. */
#define KERNEL_WORKERS_NOTICE                                                                      \
    "the target has io_uring or other kernel workers, whose requests a stop by gdb would fail"

#endif
