#include "target/cgroup_mounts.h"

#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* From a line of mountinfo, into which it points. */
struct mount {
    char *root; /* the group that is mounted, named as in our cgroup namespace */
    char *folder, *type, *options;
};

/* In a list that commas separate. */
static bool lists(char *list, const char *controller)
{
    return hasmntopt(&(struct mntent){.mnt_opts = list}, controller) != NULL;
}

/* A line is HIERARCHY:CONTROLLERS:GROUP. Version 2 lists no controllers. */
char *cgroup_path_in(const char *groups, const char *controller)
{
    char *copy = must_strdup(groups), *path = NULL;
    for (char *rest = copy; rest && !path;) {
        char *line = strsep(&rest, "\n");
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (*controller ? lists(controllers, controller) : !*controllers))
            path = must_strdup(line);
    }
    free(copy);
    return path;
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

static bool is_hierarchy_of(const struct mount *mount, const char *controller)
{
    return *controller ? strcmp(mount->type, "cgroup") == 0 && lists(mount->options, controller)
                       : strcmp(mount->type, "cgroup2") == 0;
}

static bool is_mounted_over(const struct mount *mount, const struct mount *end)
{
    for (const struct mount *later = mount + 1; later < end; later++)
        if (strcmp(later->folder, mount->folder) == 0)
            return true;
    return false;
}

/* Of several mounts, the one that shows the most ancestors. */
static char *best_folder(const struct mount *mounts, size_t count, const char *group, size_t *top)
{
    char *best = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = path_below(&mounts[i], group);
        if (!path || (best && strlen(path) <= strlen(best + *top)) ||
            is_mounted_over(&mounts[i], mounts + count))
            continue;
        char *folder = must_format("%s%s", mounts[i].folder, strcmp(path, "/") == 0 ? "" : path);
        if (access(folder, F_OK) != 0) {
            free(folder);
            continue;
        }
        free(best);
        best = folder;
        *top = strlen(mounts[i].folder);
    }
    return best;
}

char *cgroup_mounted_folder(const char *mounts, const char *controller, const char *group,
                            size_t *top)
{
    char *copy = must_strdup(mounts);
    struct mount *found = NULL;
    size_t count = 0, capacity = 0;
    for (char *rest = copy; rest;) {
        struct mount mount;
        if (parse_mount(strsep(&rest, "\n"), &mount) && is_hierarchy_of(&mount, controller))
            ARRAY_PUSH(found, count, capacity, mount);
    }
    char *folder = best_folder(found, count, group, top);
    free(found);
    free(copy);
    return folder;
}
