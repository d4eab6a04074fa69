#include "record/left_out.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAMED_PROCESSES = 5,
    SUGGESTED_PIDS = 40
};

static const char *processes(size_t count)
{
    return count == 1 ? "process" : "processes";
}

void left_out_note_children(struct collector *collector, const struct discovery *discovery,
                            const char *option)
{
    size_t count = discovery->left_out;
    if (count)
        collector_note(collector, "%s%zu child %s left out; %s records children too",
                       discovery->saw_only_some ? "at least " : "", count,
                       count == 1 ? "process was" : "processes were", option);
}

static bool has_pid(const struct found_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return true;
    return false;
}

/* "(a, b); wallprof -p 1,2 --children", of those whose parent is not in the list. */
static char *describe_topmost(const struct found_list *list)
{
    struct buffer names = {0}, pids = {0};
    size_t count = 0;
    for (size_t i = 0; i < list->count && count < SUGGESTED_PIDS; i++) {
        pid_t pid = list->items[i].pid;
        struct thread_stat stat;
        if (has_pid(list, list->items[i].parent))
            continue;
        if (count <= NAMED_PROCESSES && thread_read_stat(pid, pid, &stat))
            buffer_printf(&names, "%s%s", names.length ? ", " : "",
                          count < NAMED_PROCESSES ? stat.name : "...");
        buffer_printf(&pids, "%s%d", count++ ? "," : "", pid);
    }
    char *text =
        must_format("(%s); wallprof -p %s --children", buffer_text(&names), buffer_text(&pids));
    buffer_free(&names);
    buffer_free(&pids);
    return text;
}

void left_out_note_daemons(struct collector *collector, const struct discovery *discovery)
{
    struct found_list alive = {0};
    discovery_list_alive(discovery, &alive);
    if (alive.count) {
        char *text = describe_topmost(&alive);
        collector_note(collector, "the command left %zu %s running %s follows %s", alive.count,
                       processes(alive.count), text, alive.count == 1 ? "it" : "them");
        free(text);
    }
    free(alive.items);
}

static bool is_init(const struct task_status *status)
{
    static const char *const names[] = {"pause",     "catatonit",   "tini",        "tini-static",
                                        "dumb-init", "docker-init", "podman-init", "init",
                                        "sleep",     "tail"};
    for (size_t i = 0; status->inner_id == 1 && i < COUNT_OF(names); i++)
        if (strcmp(status->name, names[i]) == 0)
            return true;
    return false;
}

static ino_t namespace_of(pid_t pid, const char *kind)
{
    struct stat status;
    return stat(task_path(pid, kind).text, &status) == 0 ? status.st_ino : 0;
}

/* A pod's containers each have their own pids, but share a network or IPC namespace, unless that is
 * the host's, as its runtime's is. */
static const char *const namespace_kinds[] = {"ns/pid", "ns/net", "ns/ipc"};

static void find_own_namespaces(const struct task_status *init, ino_t *own)
{
    for (size_t kind = 0; kind < COUNT_OF(namespace_kinds); kind++) {
        own[kind] = namespace_of(init->process, namespace_kinds[kind]);
        ino_t runtime = namespace_of(init->parent, namespace_kinds[kind]);
        if (kind > 0 && (!runtime || runtime == own[kind]))
            own[kind] = 0;
    }
}

static bool shares_any(pid_t pid, const ino_t *own)
{
    for (size_t kind = 0; kind < COUNT_OF(namespace_kinds); kind++)
        if (own[kind] && namespace_of(pid, namespace_kinds[kind]) == own[kind])
            return true;
    return false;
}

void left_out_note_container(struct collector *collector, const struct discovery *discovery,
                             pid_t pid)
{
    struct task_status init;
    if (!task_read_status(pid, &init) || !is_init(&init))
        return;
    ino_t own[COUNT_OF(namespace_kinds)];
    find_own_namespaces(&init, own);
    struct found_list family = {0}, others = {0};
    discovery_list_alive(discovery, &family);
    const struct int_map *all = &discovery->scan.listed;
    for (size_t i = 0; i < all->count; i++) {
        pid_t other = (pid_t)all->entries[i].key;
        struct thread_stat stat;
        if (shares_any(other, own) && !has_pid(&family, other) && !selection_is_wallprof(other) &&
            thread_read_stat(other, other, &stat) && !stat.kernel_thread && stat.parent != getpid())
            ARRAY_PUSH(others.items, others.count, others.capacity,
                       (struct found_process){.pid = other, .parent = stat.parent});
    }
    if (others.count) {
        char *text = describe_topmost(&others);
        collector_note(collector,
                       "%s only holds its container open, and %zu other %s there %s left out %s "
                       "records %s",
                       init.name, others.count, processes(others.count),
                       others.count == 1 ? "was" : "were", text, others.count == 1 ? "it" : "them");
        free(text);
    }
    free(family.items);
    free(others.items);
}

void left_out_note_refusals(struct collector *collector)
{
    if (collector->refusals <= LISTED_REFUSALS)
        return;
    size_t more = collector->refusals - LISTED_REFUSALS;
    collector_note(collector, "left out: %zu more %s that could not be traced", more,
                   processes(more));
}
