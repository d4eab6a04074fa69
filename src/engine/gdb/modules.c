#include "engine/gdb/modules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/gdb/standin.h"

#define LOAD_LIMIT (20 * SECOND)

static bool maps(const struct region *region, const struct loaded_module *module)
{
    return region->image == module->image && region->bias == module->bias;
}

static bool is_mapped(const struct space *space, const struct loaded_module *module)
{
    size_t count = 0;
    const struct region *regions = space_regions(space, &count);
    for (size_t i = 0; i < count; i++)
        if (maps(&regions[i], module))
            return true;
    return false;
}

static bool is_loaded(const struct modules *modules, const struct region *region)
{
    for (size_t i = 0; i < modules->count; i++)
        if (maps(region, &modules->loaded[i]))
            return true;
    return false;
}

static bool unload_stale(struct modules *modules, struct mi_connection *gdb,
                         const struct space *space, struct error *error)
{
    for (size_t i = modules->count; i-- > 0;) {
        struct loaded_module *module = &modules->loaded[i];
        if (is_mapped(space, module))
            continue;
        if (mi_console(gdb, clock_now() + LOAD_LIMIT, NULL, "remove-symbol-file /proc/%d/fd/%d",
                       getpid(), module->fd) != MI_OK)
            return error_set(error, "gdb cannot unload %s: %s", module->image->path,
                             mi_message(gdb));
        close(module->fd);
        *module = modules->loaded[--modules->count];
    }
    return true;
}

static bool load(struct modules *modules, struct mi_connection *gdb, const struct region *region,
                 struct error *error)
{
    struct loaded_module module = {region->image, region->bias,
                                   standin_create(region->image, error)};
    if (module.fd < 0)
        return false;
    ARRAY_PUSH(modules->loaded, modules->count, modules->capacity, module);
    return mi_console(gdb, clock_now() + LOAD_LIMIT, NULL,
                      "add-symbol-file /proc/%d/fd/%d -o %#" PRIx64, getpid(), module.fd,
                      module.bias) == MI_OK ||
           error_set(error, "gdb cannot load %s: %s", module.image->path, mi_message(gdb));
}

bool modules_update(struct modules *modules, struct mi_connection *gdb, const struct space *space,
                    struct error *error)
{
    if (modules->known && modules->generation == space_generation(space))
        return true;
    if (!unload_stale(modules, gdb, space, error))
        return false;

    size_t count = 0;
    const struct region *regions = space_regions(space, &count);
    for (const struct region *region = regions; region < regions + count; region++) {
        if (region->image && !is_loaded(modules, region) && !load(modules, gdb, region, error))
            return false;
    }
    modules->known = true;
    modules->generation = space_generation(space);
    return true;
}

void modules_forget(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        close(modules->loaded[i].fd);
    free(modules->loaded);
    *modules = (struct modules){0};
}
