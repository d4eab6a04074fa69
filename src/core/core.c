#include "core/core.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "gdb/launch.h"
#include "target/core_size.h"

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
static uint64_t expected_size(const struct engine_config *config)
{
    return config->server ? 0 : process_core_size(config->pid);
}

bool core_check_path(const char *path, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(error, "cannot write the core to %s: it must be a plain file", path);
    return outfile_check(path, error);
}

bool core_check(const struct engine_config *config, const char *path, struct error *error)
{
    if (!gdb_check_installed(config->gdb_path, error))
        return error_context(error, "--gcore needs gdb");
    return core_check_path(path, error) && check_room(path, expected_size(config), error);
}

bool core_write(struct recorder *recorder, const struct engine_config *config, const char *path,
                const char *name, int64_t *pause, struct error *error)
{
    uint64_t size = expected_size(config);
    struct outfile file;
    *pause = 0;
    if (!check_room(path, size, error) || !outfile_open(&file, path, 0600, error))
        return false;

    message("the target will pause while gdb writes %s (%s%s); Ctrl-C cancels", name,
            size ? "up to " : "", size ? text_size(size).text : "over the link, which is slow");
    if (!file.temporary || !recorder_dump_core(recorder, file.temporary, pause, error)) {
        outfile_discard(&file);
        return error_context(error, "no core was written");
    }
    if (!outfile_commit(&file, error))
        return false;
    message("wrote %s; the target was paused %s. A core holds all of its memory, secrets too", name,
            text_duration(clock_seconds(*pause)).text);
    return true;
}
