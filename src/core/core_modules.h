/* Finds the executables and libraries that a core's process had mapped. */
#ifndef WALLPROF_CORE_CORE_MODULES_H
#define WALLPROF_CORE_CORE_MODULES_H

#include "core/core_file.h"
#include "profile/profile.h"
#include "symbols/space/address_space.h"

/* Where files are looked for beside their own paths. Each may be NULL. */
struct module_folders {
    const char *sysroot, *debug_dir;
};

/* Gives each module one region. A file is looked for under --sysroot, at its own path and in
 * --debug-dir, and is never used if the core shows that the process had another. */
void core_modules_find(const struct core_file *core, const struct module_folders *folders,
                       struct address_space *space, struct profile *notes);

#endif
