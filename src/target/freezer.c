#include "target/freezer.h"

#include <mntent.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "target/process.h"

/* From a line of mountinfo, into which it points. */
struct mount {
    char *root; /* the group that is mounted, named as in our cgroup namespace */
    char *folder, *type, *options;
};

/* In a list that commas separate. */
static bool lists_freezer(char *list)
{
    return hasmntopt(&(struct mntent){.mnt_opts = list}, "freezer") != NULL;
}

/* The kernel writes spaces, tabs, newlines and backslashes as \ooo. */
static void unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; out++) {
        bool escaped = *in == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(escaped ? (in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0') : *in);
        in += escaped ? 4 : 1;
    }
    *out = '\0';
}

/* ID PARENT DEVICE ROOT FOLDER FLAGS [TAG...] - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, struct mount *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    for (int i = 0; i < 4; i++)
        mount->root = strsep(&line, " ");
    mount->folder = strsep(&line, " ");
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = tail;
    if (!mount->root || !mount->folder || !mount->options)
        return false;
    unescape(mount->root);
    unescape(mount->folder);
    return true;
}

/* The group's path below the mount; NULL if it is elsewhere, as in another cgroup namespace. */
static const char *path_below(const struct mount *mount, const char *group)
{
    const char *root = strcmp(mount->root, "/") == 0 ? "" : mount->root;
    if (!text_starts_with(group, root))
        return NULL;
    const char *rest = group + strlen(root);
    bool outside = text_starts_with(rest, "/../") || strcmp(rest, "/..") == 0;
    return (*rest == '/' || !*rest) && !outside ? rest : NULL;
}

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
static bool is_frozen_below(const char *top, const char *path, bool unified)
{
    struct buffer folder = {0};
    buffer_printf(&folder, "%s%s", top, path);
    bool frozen = unified ? file_has(folder.data, "cgroup.events", "frozen 1")
                          : file_has(folder.data, "freezer.state", "FR");
    while (unified && !frozen) {
        frozen = file_has(folder.data, "cgroup.freeze", "1");
        if (folder.length <= strlen(top))
            break;
        buffer_truncate(&folder, (size_t)(strrchr(folder.data, '/') - folder.data));
    }
    buffer_free(&folder);
    return frozen;
}

static bool is_frozen(const char *group, bool unified)
{
    struct buffer mounts = {0};
    buffer_read_file(&mounts, "/proc/self/mountinfo");
    bool frozen = false;
    for (char *rest = mounts.data; rest && !frozen;) {
        struct mount mount;
        if (!parse_mount(strsep(&rest, "\n"), &mount) ||
            strcmp(mount.type, unified ? "cgroup2" : "cgroup") != 0 ||
            (!unified && !lists_freezer(mount.options)))
            continue;
        const char *path = path_below(&mount, group);
        frozen = path && is_frozen_below(mount.folder, path, unified);
    }
    buffer_free(&mounts);
    return frozen;
}

/* A line of /proc/PID/cgroup: HIERARCHY:CONTROLLERS:GROUP. Version 2 lists no controllers. */
static bool check_hierarchy(char *line, struct error *error)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = line;
    /* If the top group were frozen, so would we be. */
    if (!group || strcmp(group, "/") == 0 || (*controllers && !lists_freezer(controllers)) ||
        !is_frozen(group, !*controllers))
        return true;
    error_set(error, "its control group is frozen (%s)", group);
    return error_cure(error, "thaw it (docker unpause, systemctl thaw), or use --engine native, "
                             "which reads it as it is");
}

bool freezer_check(pid_t pid, struct error *error)
{
    struct buffer groups = {0};
    /* A main thread that has exited is in no group. */
    task_read_file(process_live_thread(pid), "cgroup", &groups);
    bool thawed = true;
    for (char *rest = groups.data; rest && thawed;)
        thawed = check_hierarchy(strsep(&rest, "\n"), error);
    buffer_free(&groups);
    return thawed;
}
