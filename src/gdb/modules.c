#include "gdb/modules.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "gdb/stub_elf.h"

#define LOAD_LIMIT (20 * SECOND)
/* How long an update goes on after an interrupt. A typical one is done by then. */
#define UPDATE_GRACE (100 * MILLISECOND)

enum {
    MAX_PLAIN_MAPPINGS = 32 /* of one image */
};

/* One run of modules_update(). */
struct update {
    int64_t began;
    struct int_map missing; /* by key_of(): 1 until gdb is known to have it, then 0 */
};

static uint64_t key_of(const struct image *image, uint64_t bias)
{
    return hash_mix(hash_mix(0, (uintptr_t)image), bias);
}

/* A loader maps the data beside the code, which a plain mmap() does not. */
static bool has_its_data(const struct address_space *space, const struct region *code)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(code->image->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
            continue;
        uint64_t address = code->bias + segment.p_vaddr;
        const struct region *data = address_space_find(space, address);
        if (data && !data->executable &&
            data->offset + address - data->start == code->image->offset + segment.p_offset)
            return true;
    }
    return false;
}

struct module_choice modules_choose(const struct address_space *space)
{
    struct module_choice choice = {0};
    struct int_map seen = {0}, plain_counts = {0};
    size_t count = 0;
    const struct region *regions = address_space_regions(space, &count);
    for (size_t i = 0; i < count; i++) {
        const struct region *region = &regions[i];
        if (!region->image || (*int_map_slot(&seen, key_of(region->image, region->bias)))++)
            continue;
        if (has_its_data(space, region) ||
            (*int_map_slot(&plain_counts, (uintptr_t)region->image))++ < MAX_PLAIN_MAPPINGS)
            ARRAY_PUSH(choice.regions, choice.count, choice.capacity, *region);
    }
    int_map_free(&seen);
    int_map_free(&plain_counts);
    return choice;
}

char *modules_load_command(const char *path, uint64_t bias)
{
    struct buffer command = {0};
    buffer_append_text(&command, "add-symbol-file \"");
    for (const char *at = path; *at; at++)
        buffer_printf(&command, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buffer_printf(&command, "\" -o %#" PRIx64, bias);
    return buffer_take(&command);
}

enum mi_status modules_add(struct modules *modules, struct mi_connection *gdb,
                           const struct region *region, int64_t deadline, struct error *error)
{
    struct loaded_module module = {region->image, region->bias,
                                   stub_elf_create(region->image, error)};
    if (module.fd < 0)
        return MI_ERROR;
    ARRAY_PUSH(modules->loaded, modules->count, modules->capacity, module);
    char *path = must_format("/proc/%d/fd/%d", getpid(), module.fd);
    char *command = modules_load_command(path, module.bias);
    enum mi_status status = mi_console(gdb, deadline, NULL, "%s", command);
    if (status != MI_OK)
        error_set(error, "gdb cannot load %s: %s", module.image->path, mi_message(gdb));
    free(command);
    free(path);
    return status;
}

enum mi_status modules_remove(struct modules *modules, struct mi_connection *gdb,
                              const struct image *image, uint64_t bias, int64_t deadline)
{
    for (size_t i = modules->count; i-- > 0;) {
        struct loaded_module *module = &modules->loaded[i];
        if (module->image != image || module->bias != bias)
            continue;
        enum mi_status status = mi_console(gdb, deadline, NULL, "remove-symbol-file /proc/%d/fd/%d",
                                           getpid(), module->fd);
        close(module->fd);
        *module = modules->loaded[--modules->count];
        return status;
    }
    return MI_OK;
}

static bool is_interrupted(const struct update *update)
{
    return interrupt_wants_stop() && clock_now() - update->began > UPDATE_GRACE;
}

static bool unload_stale(struct modules *modules, struct mi_connection *gdb, struct update *update,
                         struct error *error)
{
    for (size_t i = modules->count; i-- > 0 && !is_interrupted(update);) {
        struct loaded_module module = modules->loaded[i];
        uint64_t *missing = int_map_find(&update->missing, key_of(module.image, module.bias));
        if (missing)
            *missing = 0;
        else if (modules_remove(modules, gdb, module.image, module.bias,
                                clock_now() + LOAD_LIMIT) != MI_OK)
            return error_set(error, "gdb cannot unload %s: %s", module.image->path,
                             mi_message(gdb));
    }
    return true;
}

bool modules_update(struct modules *modules, struct mi_connection *gdb,
                    const struct address_space *space, struct error *error)
{
    if (modules->up_to_date && modules->generation == address_space_generation(space))
        return true;
    struct update update = {.began = clock_now()};
    struct module_choice choice = modules_choose(space);
    for (size_t i = 0; i < choice.count; i++)
        *int_map_slot(&update.missing, key_of(choice.regions[i].image, choice.regions[i].bias)) = 1;

    bool done = unload_stale(modules, gdb, &update, error);
    for (size_t i = 0; done && i < choice.count && !is_interrupted(&update); i++) {
        const struct region *region = &choice.regions[i];
        if (*int_map_find(&update.missing, key_of(region->image, region->bias)))
            done = modules_add(modules, gdb, region, clock_now() + LOAD_LIMIT, error) == MI_OK;
    }
    modules->up_to_date = done && !is_interrupted(&update);
    modules->generation = address_space_generation(space);
    int_map_free(&update.missing);
    free(choice.regions);
    return done;
}

void modules_forget(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        close(modules->loaded[i].fd);
    free(modules->loaded);
    *modules = (struct modules){0};
}
