/* Chooses the process that a recording attaches to first, and the engine for it. */
#ifndef WALLPROF_RECORD_FIRST_TARGET_H
#define WALLPROF_RECORD_FIRST_TARGET_H

#include "record/record_options.h"

/* Fills `pids` with the selected processes, and sets the pid in `config` to the first of them that
 * an engine can take. If there is none it returns NULL, with the error of the very first. */
const struct engine_ops *first_target_choose(const struct record_options *options,
                                             struct tid_list *pids, struct engine_config *config,
                                             struct error *error);

#endif
