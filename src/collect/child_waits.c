#include "collect/child_waits.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ID_IS_PIDFD = 3, /* P_PIDFD, which older headers lack */
    MAX_NAMESPACE_DEPTH = 33,
    /* glibc keeps a thread's id at most so many bytes before its list of robust mutexes. */
    ID_TO_ROBUST_LIST = 32,
};

static void add_children(pid_t pid, pid_t tid, struct tid_list *children)
{
    char name[48];
    struct buffer text = {0};
    snprintf(name, sizeof name, "task/%d/children", tid);
    task_read_file(pid, name, &text);
    char *rest = text.data;
    for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
        ARRAY_PUSH(children->ids, children->count, children->capacity, child);
    buffer_free(&text);
}

/* Any thread can wait for the children of all. It stops once it has `enough`. */
static struct tid_list list_children(const struct sleeper *sleeper, size_t enough)
{
    pid_t pid = sleeper->target->pid;
    struct tid_list children = {0}, threads = {0};
    add_children(pid, sleeper->tid, &children);
    if (!sleeper->alone && children.count < enough)
        process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && children.count < enough; i++)
        if (threads.ids[i] != sleeper->tid)
            add_children(pid, threads.ids[i], &children);
    free(threads.ids);
    return children;
}

/* Frees the list. */
static pid_t only_one(struct tid_list children)
{
    pid_t child = children.count == 1 ? children.ids[0] : 0;
    free(children.ids);
    return child;
}

/* Its id in each PID namespace, from ours inward. Returns their number. */
static size_t read_ids(pid_t id, pid_t ids[MAX_NAMESPACE_DEPTH])
{
    static const char key[] = "\nNSpid:";
    struct buffer status = {0};
    size_t count = 0;
    char *rest = task_read_file(id, "status", &status) ? strstr(buffer_text(&status), key) : NULL;
    for (rest = rest ? rest + strlen(key) : NULL;
         rest && *rest == '\t' && count < MAX_NAMESPACE_DEPTH;)
        ids[count++] = (pid_t)strtol(rest, &rest, 10);
    buffer_free(&status);
    return count;
}

/* A child may be in a deeper namespace than its parent. */
static pid_t child_known_as(const struct sleeper *sleeper, pid_t inner)
{
    pid_t ids[MAX_NAMESPACE_DEPTH], found = 0;
    if (!lock_finder_ids_differ(&sleeper->target->locks))
        return inner;
    size_t depth = read_ids(sleeper->tid, ids);
    struct tid_list children = list_children(sleeper, SIZE_MAX);
    for (size_t i = 0; depth && !found && i < children.count; i++)
        if (read_ids(children.ids[i], ids) >= depth && ids[depth - 1] == inner)
            found = children.ids[i];
    free(children.ids);
    return found;
}

static pid_t process_of_pidfd(const struct sleeper *sleeper, int fd)
{
    static const char key[] = "\nPid:";
    char name[32], text[512];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    const char *line = thread_read_file(sleeper->target->pid, sleeper->tid, name, text, sizeof text)
                           ? strstr(text, key)
                           : NULL;
    return line ? (pid_t)strtol(line + strlen(key), NULL, 10) : 0;
}

static bool is_vfork(const struct sleeper *sleeper, const char *name)
{
    uint64_t flags = sleeper->call->arguments[0];
    if (strcmp(name, "clone3") == 0 && !sleeper_read(sleeper, flags, &flags, sizeof flags))
        return false;
    return strcmp(name, "vfork") == 0 || (flags & CLONE_VFORK);
}

/* The kernel lists a thread's newest child last. Until that exists, the thread sleeps elsewhere. */
static void describe_vfork(const struct sleeper *sleeper, struct wait *wait)
{
    struct wait_channel channel = sleeper_channel(sleeper);
    if (!strstr(channel.name, "vfork") && !strstr(channel.name, "kernel_clone") &&
        !strstr(channel.name, "do_fork"))
        return;
    struct tid_list children = {0};
    add_children(sleeper->target->pid, sleeper->tid, &children);
    wait->kind = WAIT_CHILD;
    if (children.count)
        sleeper_name_peer(sleeper, children.ids[children.count - 1], wait);
    free(children.ids);
}

bool wait_on_child(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait)
{
    int first = (int)sleeper->call->arguments[0], second = (int)sleeper->call->arguments[1];
    bool is_wait4 = strcmp(call->name, "wait4") == 0;
    if (!is_wait4 && strcmp(call->name, "waitid") != 0) {
        if (is_vfork(sleeper, call->name))
            describe_vfork(sleeper, wait);
        return false;
    }
    pid_t named = is_wait4 ? first : first == P_PID ? second : 0;
    bool by_pidfd = !is_wait4 && first == ID_IS_PIDFD;
    pid_t child = named > 0  ? child_known_as(sleeper, named)
                  : by_pidfd ? process_of_pidfd(sleeper, second)
                             : only_one(list_children(sleeper, 2));
    wait->kind = WAIT_CHILD;
    sleeper_name_peer(sleeper, child, wait);
    return named <= 0 && !by_pidfd;
}

/* A joiner sleeps on the word that holds the other thread's id, which the kernel clears at its end.
 * The function has no name in a stripped glibc, so the word's place is the evidence. */
void wait_on_thread(const struct sleeper *sleeper, struct wait *wait)
{
    const uint64_t *arguments = sleeper->call->arguments;
    pid_t inner = (pid_t)arguments[2];
    if (arguments[1] & FUTEX_PRIVATE_FLAG || inner <= 0 || sleeper->alone)
        return;
    pid_t tid = lock_finder_live_thread(&sleeper->target->locks, inner);
    uintptr_t list = 0;
    size_t size = 0;
    if (!tid || syscall(SYS_get_robust_list, tid, &list, &size) != 0 || list <= arguments[0] ||
        list - arguments[0] > ID_TO_ROBUST_LIST)
        return;
    wait->kind = WAIT_JOIN;
    wait->peer = tid;
    wait->flags |= arguments[3] ? WAIT_TIMED : 0;
}
