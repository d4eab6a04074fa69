#include "target/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_group(const char *folder)
{
    struct statfs system;
    struct stat file;
    return statfs(folder, &system) == 0 &&
           (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC) &&
           stat(folder, &file) == 0 && S_ISDIR(file.st_mode);
}

static bool refuse_folder(const char *path, struct error *error)
{
    if (access(path, F_OK) == 0)
        error_set(error, "%s is not a control group", path);
    else
        error_errno(error, "cannot find the control group %s", path);
    return error_cure(error, "give a folder below /sys/fs/cgroup, or a path from /proc/PID/cgroup");
}

/* Appends the ids in one of a group's files. False, with errno set, on failure. */
static bool read_ids(int group, const char *name, struct tid_list *list)
{
    int fd = openat(group, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct buffer file = {0};
    bool whole = buffer_read_fd(&file, fd);
    int reason = errno;
    close(fd);
    for (char *rest = file.data; rest;) {
        /* One outside our namespace reads as 0. */
        pid_t id = (pid_t)strtol(strsep(&rest, "\n"), NULL, 10);
        if (id > 0)
            ARRAY_PUSH(list->ids, list->count, list->capacity, id);
    }
    buffer_free(&file);
    errno = reason;
    return whole;
}

/* A threaded group lists only threads. */
static bool read_owners_of_threads(int group, struct tid_list *list)
{
    struct tid_list threads = {0};
    bool whole = read_ids(group, "cgroup.threads", &threads);
    struct task_status status;
    for (size_t i = 0; i < threads.count; i++)
        if (task_read_status(threads.ids[i], &status))
            ARRAY_PUSH(list->ids, list->count, list->capacity, status.process);
    free(threads.ids);
    return whole;
}

/* A folder has two links, and one more for each folder in it. */
static bool has_subgroups(int group)
{
    struct stat folder;
    return fstat(group, &folder) != 0 || folder.st_nlink != 2;
}

/* Adds the group `name` in the folder `parent`, and those below it, which may vanish meanwhile.
 * With `has_domain` a group above has listed the processes of any threaded one. False, with errno
 * set, on failure. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the groups are nested
static bool read_tree(int parent, const char *name, bool has_domain, struct tid_list *list)
{
    int group = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (group < 0)
        return false;
    bool is_domain = read_ids(group, "cgroup.procs", list);
    bool whole =
        is_domain || (errno == EOPNOTSUPP && (has_domain || read_owners_of_threads(group, list)));
    int reason = errno;
    DIR *folder = whole && has_subgroups(group) ? fdopendir(group) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            read_tree(group, entry->d_name, has_domain || is_domain, list);
    if (folder)
        closedir(folder);
    else
        close(group);
    errno = reason;
    return whole;
}

static int compare_ids(const void *one, const void *other)
{
    return *(const pid_t *)one - *(const pid_t *)other;
}

/* A process is listed twice if it moves meanwhile, or has threads in two groups. */
static void sort_without_repeats(struct tid_list *list)
{
    if (!list->count)
        return;
    qsort(list->ids, list->count, sizeof *list->ids, compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->ids[i] != list->ids[kept - 1])
            list->ids[kept++] = list->ids[i];
    list->count = kept;
}

bool cgroup_list_processes(const char *folder, struct tid_list *list, struct error *error)
{
    list->count = 0;
    if (!is_group(folder))
        return refuse_folder(folder, error);
    if (!read_tree(AT_FDCWD, folder, false, list)) {
        /* The files of a group that is being removed give this. */
        errno = errno == ENODEV ? ENOENT : errno;
        return error_errno(error, "cannot read the control group %s", folder);
    }
    sort_without_repeats(list);
    return true;
}

/* Of the hierarchies that have a path, one with processes there is best, and then version 2. */
static int rank_of(const char *folder, bool unified)
{
    struct tid_list list = {0};
    struct error ignored;
    int rank = cgroup_list_processes(folder, &list, &ignored) ? 1 + unified + 2 * !!list.count : 0;
    free(list.ids);
    return rank;
}

static char *find_in_hierarchies(const char *path)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *best = NULL;
    int best_rank = 0;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        bool unified = strcmp(mount->mnt_type, "cgroup2") == 0;
        if (!unified && strcmp(mount->mnt_type, "cgroup") != 0)
            continue;
        char *folder = must_format("%s/%s", mount->mnt_dir, path + strspn(path, "/"));
        int rank = rank_of(folder, unified);
        if (rank > best_rank) {
            free(best);
            best = must_strdup(folder);
            best_rank = rank;
        }
        free(folder);
    }
    endmntent(mounts);
    return best;
}

char *cgroup_find_folder(const char *path, struct error *error)
{
    if (is_group(path))
        return must_strdup(path);
    /* "." means a folder here, and not the group of the whole machine. */
    char *folder = *path && *path != '.' ? find_in_hierarchies(path) : NULL;
    if (!folder)
        refuse_folder(path, error);
    return folder;
}
