/* Finds the executables and libraries that a core's process had mapped. */
#ifndef WALLPROF_CORE_CORE_MODULES_H
#define WALLPROF_CORE_CORE_MODULES_H

#include "core/core_file.h"
#include "record/recorder.h"
#include "symbols/atlas.h"

/* Gives each module one region. A file is looked for under --sysroot, at its own path and in
 * --debug-dir, and is never used if the core shows that the process had another. */
void core_modules_find(const struct core_file *core, const struct record_options *options,
                       struct atlas *atlas, struct profile *notes);

#endif
