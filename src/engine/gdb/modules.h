/* Keeps gdb's idea of the target's executables and libraries in step with the address space. */
#ifndef WALLPROF_ENGINE_GDB_MODULES_H
#define WALLPROF_ENGINE_GDB_MODULES_H

#include "base/error.h"
#include "mi/mi.h"
#include "symbols/space.h"

struct loaded_module {
    const struct image *image;
    uint64_t bias;
    int fd; /* of its stand-in, which gdb opens again whenever it likes */
};

/* Starts as {0}, and belongs to one gdb. */
struct modules {
    struct loaded_module *loaded;
    size_t count, capacity;
    bool known;
    uint64_t generation; /* of the space, when they were last in step */
};

/* Costs nothing if nothing has changed. The target need not be attached, or stopped. */
bool modules_update(struct modules *modules, struct mi_connection *gdb, const struct space *space,
                    struct error *error);

/* Leaves them as {0}, for the next gdb. */
void modules_forget(struct modules *modules);

#endif
