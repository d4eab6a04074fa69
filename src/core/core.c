#include "core/core.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/outfile.h"
#include "base/text.h"
#include "gdb/gcore.h"
#include "gdb/launch.h"
#include "target/access.h"
#include "target/core_size.h"

enum {
    MOST_PIDS_LISTED = 16
};

void core_list_free(struct core_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->cores[i].path);
    free(list->cores);
    *list = (struct core_list){0};
}

static bool refuse_namesakes(const char *name, const struct tid_list *named, struct error *error)
{
    struct buffer pids = {0};
    for (size_t i = 0; i < named->count && i < MOST_PIDS_LISTED; i++)
        buffer_printf(&pids, "%s%d", i ? "," : "", named->ids[i]);
    error_set(error, "%zu processes are named '%s', and --gcore would pause each of them",
              named->count, name);
    error_cure(error, "give the pids of those that you want: -p %s%s", buffer_text(&pids),
               named->count > MOST_PIDS_LISTED ? ",..." : "");
    buffer_free(&pids);
    return false;
}

bool core_choose(const struct selection *selection, struct tid_list *pids, struct error *error)
{
    struct tid_list named = {0};
    bool chosen = selection_find(&(struct selection){.pids = selection->pids}, pids, error);
    for (size_t i = 0; chosen && i < selection->name_count; i++) {
        struct selection one = {.names = &selection->names[i], .name_count = 1};
        chosen = selection_find(&one, &named, error) &&
                 (named.count == 1 || refuse_namesakes(*one.names, &named, error));
        if (chosen && !tid_list_has(pids, named.ids[0]))
            ARRAY_PUSH(pids->ids, pids->count, pids->capacity, named.ids[0]);
    }
    free(named.ids);
    return chosen;
}

char *core_default_path(const char *output, pid_t pid)
{
    struct stat status;
    bool is_stream = output && stat(output, &status) == 0 && !S_ISREG(status.st_mode);
    if (!output || is_stream || !strchr(output, '/'))
        return must_format("core.%d", pid);
    return must_format("%.*score.%d", (int)(path_leaf(output) - output), output, pid);
}

static bool check_room(const char *path, uint64_t size, struct error *error)
{
    /* The target may need that disk too, so never fill it to the last block. */
    uint64_t needed = size + size / 20 + (UINT64_C(16) << 20);
    char *folder = path_folder(path);
    struct statvfs disk;
    bool known = statvfs(folder, &disk) == 0 && disk.f_blocks > 0;
    uint64_t available = known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
    if (available < needed) {
        error_set(error, "no room for the core: it needs %s, and the disk of %s has %s free",
                  text_size(needed).text, folder, text_size(available).text);
        error_cure(error, "make room, or name a place on another disk with --gcore=FILE");
    }
    free(folder);
    return available >= needed;
}

/* 0 if it is not known. */
static uint64_t expected_size(const struct engine_config *config, const struct core *core)
{
    return config->server ? 0 : process_core_size(core->pid);
}

bool core_check_path(const char *path, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(error, "cannot write the core to %s: it must be a plain file", path);
    return outfile_check(path, error);
}

bool core_check(const struct engine_config *config, const struct core_list *list,
                struct error *error)
{
    if (!gdb_check_installed(config->gdb_path, error))
        return error_context(error, "--gcore needs gdb");
    if (!list->cores[0].path)
        return true;
    uint64_t size = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!core_check_path(list->cores[i].path, error))
            return false;
        size += expected_size(config, &list->cores[i]);
    }
    return check_room(list->cores[0].path, size, error);
}

bool core_check_alive(const struct core *core, struct error *error)
{
    if (process_lives(core->pid, core->birth))
        return true;
    return error_set(error, "process %d %s", core->pid,
                     core->birth ? "has ended" : "does not exist");
}

static void add_pause(void *total, int64_t length)
{
    *(int64_t *)total += length;
}

static void print_note(void *context, const char *text)
{
    (void)context;
    message("%s", text);
}

/* The recorder may have a gdb ready for its first target. */
static bool dump(struct recorder *recorder, const struct engine_config *config, pid_t pid,
                 const char *path, int64_t *pause, struct error *error)
{
    if (config->server || pid == recorder_target(recorder)->pid)
        return recorder_dump_core(recorder, path, pause, error);
    struct gdb_config gdb = {config->gdb_path, pid, add_pause, print_note, pause};
    return access_check(pid, error) && gcore_of_process(&gdb, path, interrupt_fd(), error);
}

bool core_write(struct recorder *recorder, const struct engine_config *config,
                const struct core *core, const char *name, int64_t *pause, struct error *error)
{
    *pause = 0;
    if (!gdb_check_installed(config->gdb_path, error) ||
        (!config->server && !core_check_alive(core, error)))
        return error_context(error, "no core was written");
    uint64_t size = expected_size(config, core);
    struct outfile file;
    if (!check_room(core->path, size, error) || !outfile_open(&file, core->path, 0600, error))
        return false;

    message("the target will pause while gdb writes %s (%s%s); Ctrl-C cancels", name,
            config->server ? "over the link, which is slow" : "up to ",
            config->server ? "" : text_size(size).text);
    if (!file.temporary || !dump(recorder, config, core->pid, file.temporary, pause, error)) {
        outfile_discard(&file);
        return error_context(error, "no core was written");
    }
    if (!outfile_commit(&file, error))
        return false;
    message("wrote %s; the target was paused %s. A core holds all of its memory, secrets too", name,
            text_duration(clock_seconds(*pause)).text);
    return true;
}
