#include "record/selection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "record/near_names.h"
#include "target/cgroup.h"

/* A script's name comes after its interpreter, and that one's option. */
static bool command_line_has_name(pid_t tid, const char *name)
{
    struct buffer line = {0};
    task_read_file(tid, "cmdline", &line);
    bool found = false;
    for (size_t at = 0, word = 0; at < line.length && word < 3 && !found; word++) {
        found = strcmp(path_leaf(line.data + at), name) == 0;
        at += strlen(line.data + at) + 1;
    }
    buffer_free(&line);
    return found;
}

static bool executable_has_name(pid_t tid, const char *name)
{
    char *path = process_program_path(tid);
    const char *leaf = path_leaf(path);
    const char *rest = text_starts_with(leaf, name) ? leaf + strlen(name) : NULL;
    bool found = rest && (!*rest || strcmp(rest, " (deleted)") == 0);
    free(path);
    return found;
}

static bool has_name(pid_t pid, const char *comm, const char *name)
{
    if (strlen(name) <= PROCESS_NAME_LENGTH)
        return strcmp(comm, name) == 0;
    if (strncmp(comm, name, PROCESS_NAME_LENGTH) != 0)
        return false;
    pid_t tid = process_live_thread(pid);
    return command_line_has_name(tid, name) || executable_has_name(tid, name);
}

bool selection_has_name(const struct selection *selection, pid_t pid, const char *comm)
{
    for (size_t i = 0; i < selection->name_count; i++)
        if (has_name(pid, comm, selection->names[i]))
            return true;
    return false;
}

static bool runs_our_program(pid_t pid)
{
    struct stat ours, theirs;
    return stat(task_path(pid, "exe").text, &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* The first of the line of wallprof processes that `pid` is in; 0 if it is another program. */
static pid_t first_wallprof(pid_t pid)
{
    pid_t first = 0;
    for (struct task_status status; runs_our_program(pid) && task_read_status(pid, &status);) {
        first = pid;
        pid = status.parent;
    }
    return first;
}

/* Whether a helper, such as the writer with its --exec commands, is above it. The search ends at
 * the first ancestor that is older than this process. */
static bool is_below_helper(pid_t pid)
{
    static uint64_t our_birth;
    if (!our_birth)
        our_birth = process_birth(getpid());
    struct thread_stat stat;
    for (int depth = 0; depth < PROCESS_MOST_ANCESTORS; depth++, pid = stat.parent) {
        if (!thread_read_stat(pid, pid, &stat) || stat.birth + 1 < our_birth)
            return false;
        if (stat.parent == getpid())
            return depth > 0 && runs_our_program(pid);
    }
    return false;
}

bool selection_is_wallprof(pid_t pid)
{
    pid_t first = first_wallprof(pid);
    return pid == getpid() || (first && first == first_wallprof(getpid())) || is_below_helper(pid);
}

bool selection_is_exec_command(pid_t pid)
{
    static const char mark[] = "\0WALLPROF_REASON=";
    struct buffer environment = {0};
    bool found = task_read_file(pid, "environ", &environment) && environment.length &&
                 (text_starts_with(environment.data, mark + 1) ||
                  memmem(environment.data, environment.length, mark, sizeof mark - 1));
    buffer_free(&environment);
    return found;
}

/* Drops kernel threads, zombies and our own processes. */
static void keep_recordable(struct tid_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct task_status status;
        pid_t pid = list->ids[i];
        if (task_read_status(pid, &status) && !status.kernel_thread && process_live_thread(pid) &&
            !selection_is_wallprof(pid))
            list->ids[kept++] = pid;
    }
    list->count = kept;
}

static void add_once(struct tid_list *list, pid_t pid)
{
    if (!tid_list_has(list, pid))
        ARRAY_PUSH(list->ids, list->count, list->capacity, pid);
}

static bool add_named(const char *name, const struct tid_list *all, struct tid_list *found,
                      struct error *error)
{
    bool any = false;
    for (size_t i = 0; i < all->count; i++) {
        struct thread_stat stat;
        pid_t pid = all->ids[i];
        if (thread_read_stat(pid, pid, &stat) && has_name(pid, stat.name, name)) {
            add_once(found, pid);
            any = true;
        }
    }
    return any || near_names_explain(name, all, error);
}

static bool add_names(const struct selection *selection, struct tid_list *found,
                      struct error *error)
{
    struct tid_list all = {0};
    bool added = process_list_all(&all) || error_errno(error, "cannot list the processes in /proc");
    keep_recordable(&all);
    for (size_t i = 0; added && i < selection->name_count; i++)
        added = add_named(selection->names[i], &all, found, error);
    free(all.ids);
    return added;
}

static bool add_group(const char *folder, struct tid_list *found, struct error *error)
{
    struct tid_list members = {0};
    bool added = cgroup_list_processes(folder, &members, error);
    keep_recordable(&members);
    if (added && !members.count) {
        added = error_set(error, "the control group %s has no process to record", folder);
        error->code = ESRCH;
    }
    for (size_t i = 0; i < members.count; i++)
        add_once(found, members.ids[i]);
    free(members.ids);
    return added;
}

struct born {
    uint64_t birth;
    pid_t pid;
};

static int compare_births(const void *left, const void *right)
{
    const struct born *one = left, *other = right;
    if (one->birth != other->birth)
        return one->birth < other->birth ? -1 : 1;
    return one->pid - other->pid;
}

static void sort_oldest_first(pid_t *pids, size_t count)
{
    struct born *order = must_calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        uint64_t birth = process_birth(pids[i]);
        order[i] = (struct born){birth ? birth : UINT64_MAX, pids[i]};
    }
    qsort(order, count, sizeof *order, compare_births);
    for (size_t i = 0; i < count; i++)
        pids[i] = order[i].pid;
    free(order);
}

bool selection_find(const struct selection *selection, struct tid_list *found, struct error *error)
{
    found->count = 0;
    for (size_t i = 0; i < selection->pids.count; i++)
        add_once(found, selection->pids.ids[i]);
    size_t given = found->count;
    if ((selection->name_count && !add_names(selection, found, error)) ||
        (selection->cgroup && !add_group(selection->cgroup, found, error)))
        return false;
    if (found->count > given)
        sort_oldest_first(found->ids + given, found->count - given);
    return true;
}
