#include "target/freezer.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "target/cgroup_mounts.h"
#include "target/process.h"

static bool file_has(const char *folder, const char *name, const char *text)
{
    struct buffer path = {0}, file = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    bool found = buffer_read_file(&file, path.data) && strstr(buffer_text(&file), text);
    buffer_free(&path);
    buffer_free(&file);
    return found;
}

/* Version 1 says FREEZING or FROZEN, also when an ancestor is frozen. Version 2 does so only once
 * every thread is frozen, so the requests of the ancestors are read too. */
static bool is_folder_frozen(char *folder, size_t top, bool unified)
{
    if (!unified)
        return file_has(folder, "freezer.state", "FR");
    bool frozen = file_has(folder, "cgroup.events", "frozen 1");
    while (!frozen) {
        frozen = file_has(folder, "cgroup.freeze", "1");
        if (strlen(folder) <= top)
            break;
        *strrchr(folder, '/') = '\0';
    }
    return frozen;
}

static bool is_frozen(const char *group, const char *controller)
{
    struct buffer mounts = {0};
    buffer_read_file(&mounts, "/proc/self/mountinfo");
    size_t top = 0;
    char *folder = cgroup_mounted_folder(buffer_text(&mounts), controller, group, &top);
    bool frozen = folder && is_folder_frozen(folder, top, !*controller);
    free(folder);
    buffer_free(&mounts);
    return frozen;
}

static bool check_hierarchy(const char *groups, const char *controller, struct error *error)
{
    char *group = cgroup_path_in(groups, controller);
    /* If the top group were frozen, so would we be. */
    bool frozen = group && strcmp(group, "/") != 0 && is_frozen(group, controller);
    if (frozen) {
        error_set(error, "its control group is frozen (%s)", group);
        error_cure(error, "thaw it (docker unpause, systemctl thaw), or use --engine native, "
                          "which reads it as it is");
    }
    free(group);
    return !frozen;
}

bool freezer_check(pid_t pid, struct error *error)
{
    struct buffer groups = {0};
    /* A main thread that has exited is in no group. */
    task_read_file(process_live_thread(pid), "cgroup", &groups);
    bool thawed = check_hierarchy(buffer_text(&groups), "freezer", error) &&
                  check_hierarchy(buffer_text(&groups), "", error);
    buffer_free(&groups);
    return thawed;
}
