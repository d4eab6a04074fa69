#include "record/engine_choice.h"

#include <string.h>

#include "engine/gdb/gdb.h"
#include "engine/native/native.h"
#include "engine/trace/trace.h"

#ifdef HAVE_NATIVE
#define IF_NATIVE(ops) (ops)
#else
#define IF_NATIVE(ops) NULL
#endif

static const struct engine_row {
    const char *name;
    const struct engine_ops *ops; /* NULL if this build lacks it */
} engines[] = {
    {"gdb", &gdb_engine},
    {"native", IF_NATIVE(&native_engine)},
    {"trace", IF_NATIVE(&trace_engine)},
};

static const struct engine_row *find_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strcmp(engines[i].name, name) == 0)
            return &engines[i];
    return NULL;
}

bool engine_is_known(const char *name)
{
    return find_row(name) != NULL;
}

static const struct engine_ops *probed(const char *name, const struct engine_config *config,
                                       struct error *error)
{
    const struct engine_row *row = find_row(name);
    if (row && row->ops)
        return row->ops->probe(config, error) ? row->ops : NULL;
    error_set(error, "this build has no %s engine: it needs x86-64 or AArch64", name);
    error_cure(error, "use --engine gdb");
    return NULL;
}

const struct engine_ops *engine_for_kernel_workers(const struct engine_config *config)
{
    struct error ignored;
    return probed("native", config, &ignored);
}

const struct engine_ops *engine_choose(const char *name, bool prefers_native,
                                       const struct engine_config *config, struct error *error)
{
    const struct engine_ops *ops = NULL;
    if (!name && prefers_native && (ops = probed("native", config, error)))
        return ops;
    if (!name && config->pid && process_find_kernel_worker(config->pid) &&
        (ops = engine_for_kernel_workers(config))) {
        message(KERNEL_WORKERS_NOTICE ", so using --engine native");
        return ops;
    }
    bool gdb_was_asked_for = config->gdb_path || config->detach_between_samples;
    if (!name && !gdb_was_asked_for && config->pid && process_refuses_signals(config->pid) &&
        (ops = probed("native", config, error))) {
        message("gdb needs CAP_KILL to pause another user's process, so using --engine native");
        return ops;
    }
    ops = probed(name ? name : "gdb", config, error);
    if (ops || name || gdb_was_asked_for)
        return ops;

    struct error ignored;
    if ((ops = probed("native", config, &ignored)))
        message("no gdb is installed, so using --engine native");
    return ops;
}
