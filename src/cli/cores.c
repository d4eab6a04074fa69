#include "cli/cores.h"

#include <stdlib.h>

#include "base/interrupt.h"

static void add_core(struct core_list *list, const struct options *options,
                     const struct record_options *record, pid_t pid)
{
    struct core core = {pid, record->config.server ? 0 : process_birth(pid),
                        options_core_path(options, pid)};
    ARRAY_PUSH(list->cores, list->count, list->capacity, core);
}

void cores_set_one(struct core_list *list, const struct options *options,
                   const struct record_options *record)
{
    core_list_free(list);
    add_core(list, options, record, record->config.pid);
}

bool cores_plan(struct core_list *list, const struct options *options,
                const struct record_options *record, struct error *error)
{
    struct tid_list pids = {0};
    bool planned = list->count || core_choose(&record->selection, &pids, error);
    for (size_t i = 0; planned && i < pids.count; i++) {
        add_core(list, options, record, pids.ids[i]);
        planned = options_check_overwriting(options, pids.ids[i], error);
    }
    free(pids.ids);
    /* Without gdb a bundle goes on with its other steps, unless the core is all that it is for. */
    bool is_optional = options->bundle && !options->core_path && !options->core_only;
    return planned && (is_optional || core_check(&record->config, list, error));
}

bool cores_write(const struct core_list *list, const struct options *options,
                 const struct record_options *record, struct recorder *recorder)
{
    bool written = true;
    for (size_t i = 0; i < list->count; i++) {
        if (interrupt_wants_suspension())
            interrupt_suspend();
        if (interrupt_wants_stop()) {
            message("interrupted, so no %score is written", i ? "further " : "");
            return written && !options->core_only;
        }
        struct error error;
        int64_t pause = 0;
        const struct core *core = &list->cores[i];
        if (!core_write(recorder, &record->config, core,
                        record->is_via_server ? "the core" : core->path, &pause, &error)) {
            error_report(&error);
            written = false;
        }
    }
    return written;
}

void cores_note_descendants(const struct core_list *list, const struct recorder *recorder)
{
    size_t recorded = 0;
    recorder_targets(recorder, &recorded);
    if (list->count && recorded > list->count)
        message(
            "--gcore leaves out descendants; wallprof -p PID --gcore -n 0 takes the core of one");
}
